"""Convolution, pooling, normalisation and resizing."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from onnxfit.probe.families.words import TYPES, Fed, Probe, Shape, floats, node

IMAGES: tuple[Shape, ...] = ((2, 4), (1, 4, 6), (1, 4, 6, 6), (2, 4, 7, 5), (1, 4, 1, 1), (1, 4, 4, 5, 4), (0, 4, 6, 6))
WINDOWS: tuple[dict[str, Any], ...] = (
    *({}, {"strides": [2, 3]}, {"pads": [1, 0, 1, 2]}, {"pads": [3, 3, 3, 3]}, {"dilations": [2, 1]}),
    *({"auto_pad": mode, "strides": [s, s]} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID") for s in (1, 2, 3)),
    {"dilations": [2, 2], "pads": [1, 1, 1, 1], "strides": [2, 2]},
    {"dilations": [2, 2], "auto_pad": "SAME_UPPER", "strides": [1, 1]},
)
COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")


def sliding(op: str, opset: int, x: Fed, kernel: Shape, *weights: Fed, **attributes: Any) -> Probe:
    """Implementations disagree on auto_pad, so the expected outputs come from the pads that the standard prescribes."""
    probe = node(op, opset, x, *weights, kernel_shape=list(kernel), **attributes)
    mode = attributes.pop("auto_pad", None)
    if mode and op != "ConvTranspose":
        sides = zip(x.shape[2:], kernel, attributes["strides"], attributes.get("dilations", (1, 1)), strict=True)
        totals = [0 if mode == "VALID" else max(0, (k - 1) * d - (size - 1) % s) for size, k, s, d in sides]
        less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
        pads = less + more if mode == "SAME_UPPER" else more + less
        probe.equivalent = node(op, opset, x, *weights, kernel_shape=list(kernel), pads=pads, **attributes).model
    return probe


def convolutions() -> Iterator[Probe]:
    for op in ("Conv", "ConvTranspose"):
        for shape in IMAGES:
            yield node(op, 11, Fed(shape), Fed((4, 4, *[1 if shape[-1] == 1 else 3] * (len(shape) - 2))), Fed((4,)))
        yield from (node(op, 11, Fed((1, 2, 4, 4), dtype), Fed((2, 2, 1, 1), dtype)) for dtype in TYPES)
        for window, shape, kernel in product(WINDOWS, ((1, 4, 6, 6), (1, 4, 7, 5)), ((3, 3), (2, 3), (1, 1))):
            if op == "ConvTranspose" and kernel == (1, 1) and "pads" in window:  # Nothing would be left.
                continue
            yield sliding(op, 11, Fed(shape, low=-1, high=1), kernel, Fed((4, 4, *kernel), low=-1, high=1), **window)
        for batch, group, outputs, window in product((1, 2), (2, 4), (2, 4, 8), WINDOWS[:5]):
            if outputs < group:
                continue
            weights = (outputs, 4 // group, 3, 3) if op == "Conv" else (4, outputs // group, 3, 3)
            yield node(
                op,
                11,
                Fed((batch, 4, 6, 6), high=1),
                Fed(weights, low=-1, high=1),
                Fed((outputs,)),
                group=group,
                **window,
            )
    extras: tuple[dict[str, Any], ...] = (
        {"output_padding": [1, 0]},
        {"output_shape": [8, 8]},
        {"output_shape": [10, 10]},
    )
    for extra in extras:
        yield node("ConvTranspose", 11, Fed((1, 2, 4, 4)), Fed((2, 3, 3, 3)), strides=[2, 2], **extra)


def pools() -> Iterator[Probe]:
    for op, opset in (("AveragePool", 10), ("AveragePool", 19), ("MaxPool", 9), ("MaxPool", 12), ("LpPool", 11)):
        yield from (node(op, opset, Fed(s), kernel_shape=[2] * (len(s) - 2) or None) for s in IMAGES if s[-1] > 1)
        yield from (node(op, opset, Fed((1, 2, 4, 4), dtype), kernel_shape=[2, 2]) for dtype in TYPES)
        extras: tuple[dict[str, Any], ...] = ({}, {"count_include_pad": 1}, {"ceil_mode": 1})
        extras += (extras[1] | extras[2],)
        for window, shape, extra in product(WINDOWS, ((1, 2, 6, 6), (2, 2, 7, 5)), extras):
            if not ("auto_pad" in window and "ceil_mode" in extra):  # The standard contradicts itself there.
                yield sliding(op, opset, Fed(shape), (3, 3), **window, **extra)
        for window in WINDOWS:
            yield sliding(op, opset, Fed((1, 2, 6, 6)), (1, 2), **window)
        for shape in ((1, 2, 7), (1, 2, 5, 4, 5)):
            rank = len(shape) - 2
            yield node(op, opset, Fed(shape), kernel_shape=[3] * rank, pads=[1] * 2 * rank, strides=[2] * rank)
    yield node("MaxPool", 9, Fed((1, 2, 4, 4), low=-9e4, high=-1e4), kernel_shape=[2, 2])
    yield from (node("MaxPool", 9, Fed((1, 2, 4, 4)), outputs=n, kernel_shape=[2, 2], storage_order=1) for n in (1, 2))
    for op in ("GlobalAveragePool", "GlobalMaxPool"):
        yield from (node(op, 9, Fed(shape)) for shape in IMAGES)
        yield from (node(op, 9, Fed((1, 2, 3, 3), dtype)) for dtype in TYPES)


def normalisations() -> Iterator[Probe]:
    for x in (*(Fed(shape) for shape in IMAGES), *(Fed((2, 4, 3, 3), dtype) for dtype in TYPES)):
        channels = Fed((4,), x.dtype, low=1)
        yield node("BatchNormalization", 9, x, *[channels] * 4)
        yield node("InstanceNormalization", 9, x, channels, channels)
        yield node("LayerNormalization", 17, x, Fed(x.shape[-1:], x.dtype))
        yield from (node("LRN", 9, x, size=size, alpha=0.5) for size in (2, 3, 5))


def resizes() -> Iterator[Probe]:
    images: list[tuple[Shape, tuple[float, ...]]] = [
        ((1, 2, 3, 4), scales) for scales in ((1, 1, 2, 2), (1, 1, 1.5, 2.5), (1, 2, 1, 2), (1, 2, 2, 1), (1, 1, 3, 3))
    ]
    images += [((3, 4), (2, 2)), ((1, 2, 3), (1, 1, 2)), ((4,), (2,)), ((1, 1, 2, 2, 2), (1, 1, 2, 2, 2))]
    for mode, (shape, scales) in product(("nearest", "linear"), images):
        yield node("Upsample", 7, Fed(shape), mode=mode, scales=[float(scale) for scale in scales])
        yield node("Upsample", 9, Fed(shape), floats(*scales), mode=mode)
        yield node("Resize", 10, Fed(shape), floats(*scales), mode=mode)
        yield node("Resize", 13, Fed(shape), None, floats(*scales), mode=mode)
    yield from (node("Resize", 13, Fed(shape), None, floats(*scales), mode="cubic") for shape, scales in images)
    x = Fed((1, 2, 4, 4))
    for mode, way, size in product(("nearest", "linear", "cubic"), COORDINATES, (1, 2, 8)):
        options: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": way}
        yield node("Resize", 11, x, floats(), floats(1, 1, size / 4, size / 4), **options)
        yield node("Resize", 11, x, floats(), floats(), [1, 2, size, size], **options)
    for dtype in TYPES:
        yield node("Upsample", 7, Fed((1, 1, 2, 2), dtype), scales=[1.0, 1.0, 2.0, 2.0])
        yield node("Resize", 10, Fed((1, 1, 2, 2), dtype), floats(1, 1, 2, 2))
        yield from (node("DepthToSpace", 11, Fed((1, 8, 2, 3), dtype), blocksize=2, mode=m) for m in ("DCR", "CRD"))
        yield node("SpaceToDepth", 11, Fed((1, 2, 4, 6), dtype), blocksize=2)


def quantised() -> Iterator[Probe]:
    x, w = Fed((1, 2, 3, 3), "uint8"), Fed((2, 2, 1, 1), "uint8")
    a, b = Fed((2, 2), "uint8"), Fed((2, 2), "uint8")
    one, each = Fed((), "uint8"), Fed((2,), "uint8")
    for first, second in ((one, one), (one, each)):
        yield node("ConvInteger", 10, x, w, first, second)
    for first, second in product((one, each), repeat=2):
        yield node("MatMulInteger", 10, a, b, first, second)


def probes() -> Iterator[Probe]:
    for family in (convolutions, pools, normalisations, resizes, quantised):
        yield from family()
