"""Layers as exporters write them, at sizes that fill a vector register. A survey of an op starts from these."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from onnxfit.probe.families.words import Fed, Probe, Stored, floats, node

IMAGE, TOKENS = Fed((1, 16, 8, 12)), Fed((1, 6, 16))


def weights(*shape: int) -> Stored:
    return Stored(shape, low=-0.2, high=0.2)


def windows() -> Iterator[Probe]:
    for group, size, stride, dilation in product((1, 16), (3, 1, 5), (1, 2), (1, 2)):
        window: dict[str, Any] = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        operands = IMAGE, weights(16, 16 // group, size, size), weights(16)
        yield node("Conv", 13, *operands, group=group, dilations=[dilation] * 2, **window)
        if dilation == 1:
            yield node("ConvTranspose", 13, *operands, group=group, dilations=[1, 1], **window)
    line: dict[str, Any] = {"kernel_shape": [3], "strides": [1], "pads": [1, 1], "dilations": [1], "group": 1}
    for op in ("Conv", "ConvTranspose"):
        yield node(op, 13, TOKENS, weights(6, 6, 3), weights(6), **line)
    for op, (size, stride, pad), ceil in product(("MaxPool", "AveragePool"), ((2, 2, 0), (3, 2, 1), (5, 1, 2)), (0, 1)):
        yield node(op, 13, IMAGE, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[pad] * 4, ceil_mode=ceil)
    for mode, way in (("nearest", "asymmetric"), *product(["linear"], ("half_pixel", "align_corners", "asymmetric"))):
        options: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": way, "nearest_mode": "floor"}
        yield node("Resize", 13, IMAGE, None, floats(1, 1, 2, 2), **options)
        yield node("Resize", 13, IMAGE, None, None, [1, 16, 16, 24], **options)


def layers() -> Iterator[Probe]:
    yield node("LayerNormalization", 17, TOKENS, Stored((16,)), Stored((16,)), axis=-1)
    yield from (node("PRelu", 13, IMAGE, weights(*shape)) for shape in ((16, 1, 1), (1, 16, 1, 1), (1,)))
    yield node("MatMul", 13, TOKENS, weights(16, 8))
    yield node("MatMul", 13, Fed((1, 2, 6, 8), low=-1, high=1), Fed((1, 2, 8, 6), low=-1, high=1))
    yield node("Gather", 13, Stored((20, 16)), Fed((1, 6), "int64", 0, 20))
    yield node("Where", 13, Fed(TOKENS.shape, "bool"), TOKENS, TOKENS)
    yield node("GridSample", 16, IMAGE, Fed((1, 4, 4, 2), low=-1, high=1))
    for (op, gates, states), (direction, ways) in product(
        (("LSTM", 4, 2), ("GRU", 3, 1)), (("forward", 1), ("bidirectional", 2))
    ):
        matrices = weights(ways, 8 * gates, 16), weights(ways, 8 * gates, 8), weights(ways, 16 * gates)
        operands = Fed((5, 1, 16)), *matrices, None, *[weights(ways, 1, 8)] * states
        reset = 1 if op == "GRU" else None
        yield node(op, 14, *operands, outputs=1 + states, hidden_size=8, direction=direction, linear_before_reset=reset)


def moves() -> Iterator[Probe]:
    others = ((), (1,), (16, 1, 1), (1, 16, 1, 1), (12,), (1, 1, 8, 12))
    for op, other in product(("Add", "Div", "Mul", "Sub"), others):
        yield node(op, 13, IMAGE, Stored(other, low=1))
        yield node(op, 13, Stored(other), IMAGE)
    for perm in ([0, 2, 3, 1], [0, 3, 1, 2], [0, 2, 1, 3], [1, 0, 2, 3]):
        yield node("Transpose", 13, IMAGE, perm=perm)
    for axis in (1, 3, 2, 0):
        yield node("Concat", 13, IMAGE, IMAGE, axis=axis)
        yield node("Softmax", 13, IMAGE, axis=axis)
        yield node("ReduceMean", 13, IMAGE, axes=[axis], keepdims=1)
        yield node("Slice", 13, IMAGE, [0], [1], [axis], [1])
        yield node("Gather", 13, IMAGE, 0, axis=axis)
    yield node("Split", 13, IMAGE, [8, 8], outputs=2, axis=1)


def probes() -> Iterator[Probe]:
    for family in (windows, layers, moves):
        for probe in family():
            probe.name += "+usual"
            yield probe
