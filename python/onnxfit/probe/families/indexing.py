"""Ops that move elements about."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from onnxfit.probe.families.words import ODD_SHAPES, TYPES, Fed, Probe, Shape, node

LAST = 2**63 - 1
BOUNDS = ((0, 2), (1, LAST), (1, 2**31 - 1), (-2, -1), (-9, 3), (-LAST, 3), (2, 2), (3, 1), (9, 12), (0, -9), (-1, 9))


def each_op(x: Fed) -> Iterator[Probe]:
    """Every op in its plainest form."""
    rank = len(x.shape)
    yield node("Concat", 9, x, x, axis=0)
    yield node("Concat", 9, x, axis=0)
    yield node("Expand", 9, x, [2, *[1] * rank])
    yield node("Flatten", 9, x, axis=0)
    yield node("Flatten", 9, x, axis=rank)
    yield node("Pad", 9, x, pads=[1] * 2 * rank or None)
    yield node("Pad", 13, x, [1] * 2 * rank)
    yield node("Reshape", 9, x, [-1])
    yield node("Reshape", 9, x, [])
    yield node("Slice", 9, x, starts=[0], ends=[1], axes=[0])
    yield node("Slice", 10, x, [0], [1], [0])
    yield node("Split", 9, x, outputs=2)
    yield node("Split", 9, x, outputs=1)
    yield node("Squeeze", 9, x)
    yield node("Squeeze", 9, Fed((1, *x.shape), x.dtype), axes=[0])
    yield node("Squeeze", 13, Fed((1, *x.shape), x.dtype), [0])
    yield node("Tile", 9, x, [2] * rank)
    yield node("Transpose", 9, x)
    yield node("Trilu", 14, x)
    yield node("Unique", 11, x)
    yield node("Unsqueeze", 9, x, axes=[0])
    yield node("Unsqueeze", 13, x, [0])
    if x.shape and x.shape[0] > 0:  # There is something at index 0.
        yield node("Gather", 9, x, [0, 0])
        yield node("Gather", 9, x, 0)
        yield node("GatherElements", 11, x, np.zeros(x.shape, np.int64))
        yield node("GatherND", 11, x, [[0]])
        yield node("ScatterElements", 11, x, np.zeros(x.shape, np.int64)[:1], Fed((1, *x.shape[1:]), x.dtype))
        yield node("ScatterND", 11, x, [[0]], Fed((1, *x.shape[1:]), x.dtype))


def slices() -> Iterator[Probe]:
    x = Fed((3, 5))
    for start, end in BOUNDS:
        yield node("Slice", 9, x, starts=[start], ends=[end], axes=[1])
        yield node("Slice", 11, x, [start], [end], [-1])
    yield node("Slice", 9, x, starts=[1], ends=[3])
    yield node("Slice", 9, x, starts=[1, 0], ends=[3, 2], axes=[1, 0])
    yield node("Slice", 10, x, [1, 1], [2, 3])
    yield node("Slice", 10, x, [1, 1], [2, 3], None, [1, 1])
    yield node("Slice", 10, x, Fed((1,), "int64", 1, 2), [3], [1])
    yield node("Slice", 10, x, *[np.array([value], np.int32) for value in (1, 3, 1)])
    for start, end, step in ((0, 4, 1), (0, 4, 2), (4, 0, -1), (-1, -LAST, -1)):
        yield node("Slice", 11, x, [start], [end], [1], [step])
    for axis, split in product((0, 1, -1), (None, [1, 3], [4, 0])):
        yield node("Split", 11, Fed((4, 4)), outputs=2, axis=axis, split=split)


def gathers() -> Iterator[Probe]:
    shapes: tuple[Shape, ...] = ((), (1,), (2, 3), (2, 1, 2, 2), (0,))
    for axis, shape, dtype in product((0, 1, -1), shapes, ("int32", "int64")):
        yield node("Gather", 11, Fed((3, 4, 3)), Fed(shape, dtype, -3, 3), axis=axis)
    yield from (node("Gather", 11, Fed((4,)), Fed(shape, "int64", -3, 3)) for shape in shapes)
    for depth, batch_dims in product((1, 2), (0, 1)):
        yield node("GatherND", 12, Fed((3, 4, 3)), Fed((3, depth), "int64", -3, 3), batch_dims=batch_dims)
    yield node("GatherElements", 11, Fed((3, 4)), Fed((2, 2), "int64", -3, 3), axis=-1)
    for op, reduction, dtype in product(("ScatterElements", "ScatterND"), ("add", "mul", "max"), TYPES):
        indices = [0, -1] if op == "ScatterElements" else [[0], [-1]]
        yield node(
            op, 16 if reduction != "max" else 18, Fed((3,), dtype), indices, Fed((2,), dtype), reduction=reduction
        )
    for shape, axis in product(shapes, (0, -1)):
        yield node("OneHot", 11, Fed(shape, "int64"), 3, np.array([0, 1], np.float32), axis=axis)


def shapes() -> Iterator[Probe]:
    x = Fed((2, 3, 4))
    for axes in ([-1], [-4], [3], [0, 4], [3, 1], [-1, 0]):
        yield node("Unsqueeze", 11, x, axes=axes)
        yield node("Unsqueeze", 13, x, axes)
    yield from (node("Squeeze", 11, Fed((1, 3, 1)), axes=axes) for axes in ([-1], [2, 0]))
    yield from (node("Flatten", 11, x, axis=axis) for axis in (None, 2, -1, -3))
    yield from (
        node("Reshape", 9, x, shape) for shape in ([0, -1], [4, 0, 2], [1, 2, 1, 3, 2, 2], [1, 2, 1, 3, 2, 2, 1])
    )
    yield from (node("Transpose", 9, x, perm=perm) for perm in ([0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 0, 1]))
    yield from (node("Tile", 9, x, repeats) for repeats in ([1, 1, 1], [3, 1, 2], [1, 0, 1], Fed((3,), "int64", 1)))
    yield from (node("Expand", 9, Fed((3, 1)), shape) for shape in ([1], [2, 1, 4], [3, 0], []))
    yield from (node("Concat", 11, *[x] * count, axis=axis) for count, axis in product((2, 5, 16, 17, 40), (1, -1)))
    yield node("Concat", 11, x, Fed((2, 0, 4)), axis=1)
    yield from (node("Shape", 15, x, start=start, end=end) for start, end in ((1, None), (None, -1)))
    pads = ([0, 1, 0, 2], [2, 0, 1, 0], [0, 5, 0, 5], [0, -1, 0, 0], [0, 0, 0, -1], [1, -1, -1, 1])
    for mode, amounts, shape in product(("constant", "reflect", "edge"), pads, ((3, 4), (1, 4))):
        yield node("Pad", 9, Fed(shape), mode=mode, pads=amounts)
        yield node("Pad", 11, Fed(shape), amounts, mode=mode)
    for value in (1.5, -np.inf):
        yield node("Pad", 9, Fed((3, 4)), pads=pads[0], value=value)
        yield node("Pad", 11, Fed((3, 4)), pads[0], np.array(value, np.float32))
    yield node("Pad", 11, Fed((3, 4)), pads[0], Fed(()))
    yield node("Pad", 11, Fed((3, 4)), Fed((4,), "int64", 1))
    yield node("Pad", 18, Fed((3, 4)), [1, 2], None, [1])
    yield node("Pad", 19, Fed((3, 4)), pads[0], mode="wrap")


def probes() -> Iterator[Probe]:
    for x in (*(Fed((2, 3), dtype) for dtype in TYPES), *(Fed(shape) for shape in ODD_SHAPES)):
        yield from each_op(x)
    for family in (slices, gathers, shapes):
        yield from family()
