"""Attributes in combination, with ranks and with optional inputs, for the ops that the other families leave out."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from onnxfit.probe.families.words import Fed, Probe, Stored, combinations, floats, node

BOTH = (0, 1)


def sampling() -> Iterator[Probe]:
    modes = {16: ("bilinear", "nearest", "bicubic"), 20: ("linear", "nearest", "cubic")}
    for opset, rank in product(modes, (1, 2, 3, 4)):
        x, grid = Fed((1, 2, *[4] * rank)), Fed((1, *[2] * rank, rank), low=-1.3, high=1.3)
        paddings = ("zeros", "border", "reflection") if rank in (2, 3) else ("zeros",)
        for chosen in combinations(mode=modes[opset], padding_mode=paddings, align_corners=BOTH):
            yield node("GridSample", opset, x, grid, **chosen)
    for rank, align in product((2, 3), BOTH):
        yield node("AffineGrid", 20, Fed((1, rank, rank + 1)), [1, 2, *[3] * rank], align_corners=align)
    boxes = floats(0.3, 0.6, 4.2, 3.1).reshape(1, 4)
    for opset, way in ((10, None), (16, "half_pixel"), (16, "output_half_pixel")):
        for chosen in combinations(mode=("avg", "max"), sampling_ratio=(0, 2), spatial_scale=(1.0, 0.5)):
            x = Fed((1, 2, 6, 6))
            yield node("RoiAlign", opset, x, boxes, [0], output_height=2, coordinate_transformation_mode=way, **chosen)
    for rank, group, offsets in product((1, 2, 3), (1, 2), (1, 2)):
        x, w = Fed((1, 2, *[3] * rank)), Fed((2, 2 // group, *[2] * rank))
        shifts = Fed((1, offsets * rank * 2**rank, *[2] * rank), low=-1, high=1)
        yield node("DeformConv", 19, x, w, shifts, group=group, offset_group=offsets)
    for rank, stride, pad in product((1, 2, 3), (1, 2), BOTH):
        columns = Fed((1, 2 * 2**rank, ((2 + 2 * pad) // stride + 1) ** rank))
        yield node("Col2Im", 18, columns, [4] * rank, [2] * rank, strides=[stride] * rank, pads=[pad] * 2 * rank)


def resizes() -> Iterator[Probe]:
    x = Fed((1, 2, 5, 4))
    ways = ("half_pixel", "align_corners", "asymmetric")
    roundings = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    for sizes in ([3, 2], [9, 8], [5, 7]):
        for chosen in combinations(nearest_mode=roundings, coordinate_transformation_mode=ways):
            yield node("Resize", 13, x, None, None, [1, 2, *sizes], **chosen)
        for chosen in combinations(mode=("linear", "cubic"), antialias=BOTH, exclude_outside=BOTH):
            yield node("Resize", 18, x, None, None, [1, 2, *sizes], **chosen)
        policies = ("stretch", "not_larger", "not_smaller")
        for chosen in combinations(axes=([2, 3], [3, 2], [-2, -1]), keep_aspect_ratio_policy=policies):
            yield node("Resize", 18, x, None, None, sizes, mode="linear", **chosen)
    for mode in ("nearest", "linear", "cubic"):
        region, way = floats(0, 0, 0.2, 0.3, 1, 1, 0.9, 1.2), "tf_crop_and_resize"
        yield node("Resize", 13, x, region, None, [1, 2, 3, 3], mode=mode, coordinate_transformation_mode=way)


def fourier() -> Iterator[Probe]:
    for parts, length, (shape, axis) in product(
        (1, 2), (None, 4, 10, 11), (((2, 6), 1), ((2, 5, 4), 1), ((2, 3, 8), -2))
    ):
        x = Fed((*shape, parts), low=-0.1, high=0.1)  # Small, since the terms of a sum can cancel.
        for chosen in combinations(inverse=BOTH, onesided=BOTH):
            if not (chosen["onesided"] and parts == 2 - chosen["inverse"]):  # One side is that of a real signal.
                yield node("DFT", 17, x, length, axis=axis, **chosen)
                yield node("DFT", 20, x, length, axis, **chosen)
    yield node("DFT", 20, Fed((2, 3, 4, 2), low=-0.1, high=0.1))
    for (parts, onesided), length, batch in product(((1, 0), (1, 1), (2, 0)), (4, 6), (1, 2)):
        x, window = Fed((batch, 16, parts), low=-0.1, high=0.1), Stored((length,), low=0, high=1)
        for operands in ((window,), (None, length), (window, length)):
            yield node("STFT", 17, x, 3, *operands, onesided=onesided)


def shapes() -> Iterator[Probe]:
    wanted = (((2, 4), [-1, 2, 2]), ((2, 4), [4, 2]), ((2, 4), [-1]), ((0, 4), [4, 0]), ((0, 4), [-1, 2]))
    yield from (node("Reshape", 14, Fed(x), shape, allowzero=zero) for (x, shape), zero in product(wanted, BOTH))
    for size, parts, axis in product((4, 5, 7), (2, 3), (0, -1)):
        yield node("Split", 18, Fed((size, size)), outputs=parts, num_outputs=parts, axis=axis)
    for shape, upper, k in product(((3, 4), (2, 4, 3)), BOTH, (None, -1, 5)):
        yield node("Trilu", 14, Fed(shape), k, upper=upper)
    yield from (node("EyeLike", 9, Fed((3, 4)), k=k) for k in (-5, -1, 0, 2, 5))
    for sizes, axes in (([2, 6, 3], None), ([5], [0]), ([1, 7], [2, 1]), ([3], [-1])):
        yield node("CenterCropPad", 18, Fed((3, 4, 4)), sizes, axes=axes)
    for along, length in product((None, 0, -1), (2, 3)):
        yield node("Compress", 11, Fed((3, 3)), np.array([True, False, True][:length]), axis=along)
    for along, ordered in product((None, 0, -1), BOTH):
        yield node("Unique", 11, Fed((4, 3), "int64", 1, 3), outputs=4, axis=along, sorted=ordered)
    for shape, time in product(((3, 3), (3, 3, 2)), BOTH):
        yield node("ReverseSequence", 10, Fed(shape), [1, 3, 2], time_axis=time, batch_axis=1 - time)
    for mode, pads in product(("constant", "reflect", "edge", "wrap"), ([1, 2], [2, 0], [4, 5], [-1, 1])):
        yield from (node("Pad", 19, Fed((2, 3, 3)), pads, None, [axis], mode=mode) for axis in (1, -1))
    for axis, reduction in product((0, 1, -1), ("none", "add", "mul", "min")):
        indices = [[0, 1], [1, 0]] if reduction == "none" else [[0, 0], [0, -1]]
        yield node("ScatterElements", 18, Fed((3, 3)), indices, Fed((2, 2)), axis=axis, reduction=reduction)


def orderings() -> Iterator[Probe]:
    for shape, axis in (((5,), 0), ((4, 5), 0), ((2, 4, 3), -2)):
        for k, largest in product((0, 1, 4), BOTH):
            yield node("TopK", 11, Fed(shape), [k], outputs=2, axis=axis, largest=largest)
        for chosen in combinations(exclusive=BOTH, reverse=BOTH):
            yield node("CumSum", 11, Fed(shape), axis, **chosen)
        for op, chosen in product(("ArgMax", "ArgMin"), combinations(keepdims=BOTH, select_last_index=BOTH)):
            yield node(op, 12, Fed(shape, "int32", 1, 3), axis=axis, **chosen)
    boxes, scores = Fed((2, 6, 4), low=0.1, high=2), Fed((2, 2, 6), low=0.1, high=1)
    for centred, count in product(BOTH, range(4)):
        limits = ([3], floats(0.3), floats(0.4))[:count]
        yield node("NonMaxSuppression", 11, boxes, scores, *limits, center_point_box=centred)
    equations = ("ij,jk->ki", "...j,jk", "ij,ij->", "ii,jk->ijk", "aB,Bc->ac", "i j, j k -> i k", "...,...", "ij,kl")
    yield from (node("Einsum", 12, Fed((3, 3)), Fed((3, 3)), equation=equation) for equation in equations)


def normalisations() -> Iterator[Probe]:
    shape = (2, 4, 3)
    for (op, opset), axis in product((("LayerNormalization", 17), ("RMSNormalization", 23)), (0, 1, -1)):
        for scale in dict.fromkeys((shape[axis:], (3,), (1,), (1, 1, 3), shape)):
            yield node(op, opset, Fed(shape), Fed(scale), axis=axis)
    yield node("LayerNormalization", 17, Fed(shape), Fed((3,)), Fed((3,)), outputs=3)
    yield node("LayerNormalization", 17, Fed(shape), Fed((3,)), Fed((1,)))
    for x, groups in product((shape, (2, 4, 3, 2)), (1, 2, 4)):
        yield node("GroupNormalization", 21, Fed(x), Fed((4,)), Fed((4,)), num_groups=groups)
    yield from (node("LpNormalization", 9, Fed(shape), **chosen) for chosen in combinations(p=(1, 2), axis=(0, 1, -1)))
    for opset, x, axes in product((9, 13), (shape, (2, 4, 3, 5)), (None, [0], [1, 2], [-1], [0, 2])):
        yield node("MeanVarianceNormalization", opset, Fed(x), axes=axes)


def recurrent() -> Iterator[Probe]:
    for (op, gates), direction in product(
        {"RNN": 1, "GRU": 3, "LSTM": 4}.items(), ("forward", "reverse", "bidirectional")
    ):
        ways = 2 if direction == "bidirectional" else 1
        w, r = (Stored((ways, 2 * gates, size), low=-1, high=1) for size in (3, 2))
        bias, state = Stored((ways, 4 * gates), low=-1, high=1), Fed((ways, 2, 2))
        lengths, x = np.array([4, 2], np.int32), Fed((4, 2, 3))
        extras: list[dict[str, Any]] = [{}, {"clip": 0.5}, {"linear_before_reset": 1}, {"input_forget": 1}]
        extras.append({"activations": ["Softsign", "Relu", "Sigmoid"][: max(1, gates - 1)] * ways})
        for optional, extra in product(((), (bias, lengths, state)), extras):
            yield node(op, 14, x, w, r, *optional, outputs=2, hidden_size=2, direction=direction, **extra)


def quantised() -> Iterator[Probe]:
    for dtype, (opset, shape, axis, block) in product(
        ("uint8", "int8"),
        ((10, (), None, None), (10, (1,), None, None), (13, (2,), 0, None), (13, (6,), -1, None), (21, (2, 2), 1, 4)),
    ):
        scale = Stored(shape, low=0.1, high=0.3)
        for zero in ((), (Stored(shape, dtype),)):
            yield node("QuantizeLinear", opset, Fed((2, 6)), scale, *zero, axis=axis, block_size=block)
            yield node("DequantizeLinear", opset, Fed((2, 6), dtype), scale, *zero, axis=axis, block_size=block)
    one = Stored((), low=0.1, high=0.3)
    for dtype, shape in product(("uint8", "int8"), ((), (2,))):
        around = one, Stored((), "uint8")
        scales = Stored(shape, low=0.1, high=0.3)
        for zeros in (np.ones(shape, dtype), *[np.arange(2, dtype=dtype)] * len(shape)):
            weights = Stored((3, 2), dtype), scales, zeros
            yield node("QLinearMatMul", 10, Fed((2, 3), "uint8", 0, 40), *around, *weights, *around)
            for rank, group in product((1, 2, 3), (1, 2)):
                weights = Stored((2, 2 // group, *[2] * rank), dtype), scales, zeros
                x = Fed((1, 2, *[3] * rank), "uint8", 0, 40)
                yield node("QLinearConv", 10, x, *around, *weights, *around, group=group)


def attention() -> Iterator[Probe]:
    for heads, causal, mask in product((1, 2), BOTH, (None, (3, 3), (2, 1, 3, 3), (1, 2, 3, 3), (1, 3))):
        q, kv = Fed((2, 2, 3, 4), low=-1, high=1), Fed((2, heads, 3, 4), low=-1, high=1)
        if not (causal and mask == (1, 3)):  # The reference takes the causal mask's size from this one.
            yield node("Attention", 23, q, kv, kv, None if mask is None else Fed(mask), is_causal=causal)
    for interleaved, part, (shape, count) in product(BOTH, (None, 4), (((2, 2, 3, 8), None), ((2, 3, 16), 2))):
        table, positions = Stored((6, (part or 8) // 2), low=-1, high=1), Fed((2, 3), "int64", 0, 6)
        chosen: dict[str, Any] = {"interleaved": interleaved, "rotary_embedding_dim": part, "num_heads": count}
        yield node("RotaryEmbedding", 23, Fed(shape), table, table, positions, **chosen)


def probes() -> Iterator[Probe]:
    for family in (sampling, resizes, fourier, shapes, orderings, normalisations, recurrent, quantised, attention):
        yield from family()
