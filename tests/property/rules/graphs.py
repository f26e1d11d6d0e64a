"""Random small graphs of common ops, for every kind of target. They test how rules, analysis and opsets work together.

Every step is exact in floating point or correctly rounded, so a comparison after it cannot flip.
"""

from dataclasses import dataclass

import numpy as np

from .. import Tensor, generator

NUMBERS = ("float32", "float32", "int32", "int64")
STEPS = []


@dataclass
class Known:
    """A value with its type and sizes, which a step needs in order to fit the next node to it."""

    tensor: Tensor
    dtype: str
    shape: tuple

    @property
    def rank(self):
        return len(self.shape)


def step(build):
    STEPS.append(build)
    return build


def fresh(c, dtype, shape, **how):
    # Small integers, since an overflow is undefined.
    return Known(c.tensor(dtype, shape, special=dtype == "float32", **how), dtype, shape)


def number(c, x):
    return x if x.dtype != "bool" else convert(c, x, c.pick(NUMBERS))


def convert(c, x, dtype):
    return Known(c.cast(x.tensor, dtype), dtype, x.shape)


def truth(c, x):
    return x if x.dtype == "bool" else compare(c, x)


def partner(c, x):
    """Another operand for `x`: itself, or a new tensor."""
    return x.tensor if c.chance(0.15) else fresh(c, x.dtype, c.broadcast(x.shape)).tensor


def with_axis(c, x):
    return x if x.rank else unsqueeze(c, x)


def replaced(shape, axis, sizes):
    axis %= len(shape)
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


@step
def arithmetic(c, x):
    x = number(c, x)
    op = c.pick(["Add", "Sub", "Mul"] + ["Min", "Max"] * (x.dtype != "float32" and c.opset >= 12))
    return Known(c.op(op, *c.shuffled([x.tensor, partner(c, x)])), x.dtype, x.shape)


@step
def unary(c, x):
    ops = {"bool": ["Not"], "float32": ["Neg", "Abs", "Floor", "Ceil"]}.get(x.dtype, ["Neg", "Abs", "Sign"])
    return Known(c.op(c.pick([*ops, "Identity"]), x.tensor), x.dtype, x.shape)


@step
def compare(c, x):
    x = number(c, x)
    op = c.pick(["Less", "Greater", "Equal"] + ["LessOrEqual", "GreaterOrEqual"] * (c.opset >= 12))
    return Known(c.op(op, *c.shuffled([x.tensor, partner(c, x)])), "bool", x.shape)


@step
def logic(c, x):
    x = truth(c, x)
    other = truth(c, fresh(c, c.pick(["bool", "float32"]), c.broadcast(x.shape)))
    return Known(c.op(c.pick(["And", "Or", "Xor"]), x.tensor, other.tensor), "bool", x.shape)


@step
def where(c, x):
    x = number(c, x)
    return Known(c.op("Where", truth(c, x).tensor, *c.shuffled([x.tensor, partner(c, x)])), x.dtype, x.shape)


@step
def cast(c, x):
    return convert(c, x, c.pick(["float32", "bool"] if x.dtype == "float32" else [*NUMBERS, "bool"]))


@step
def unsqueeze(c, x):
    axis = c.int(0, x.rank)
    shape = (*x.shape[:axis], 1, *x.shape[axis:])
    return Known(c.op("Unsqueeze", x.tensor, axes=[c.spelled(axis, x.rank + 1)]), x.dtype, shape)


@step
def transpose(c, x):
    x = with_axis(c, x)
    order = c.shuffled(range(x.rank))
    return Known(c.op("Transpose", x.tensor, perm=order), x.dtype, tuple(x.shape[axis] for axis in order))


@step
def view(c, x):
    """Merges the last axes, with the shape arithmetic of an exporter."""
    kept = c.int(0, x.rank)
    sizes = [c.op("Unsqueeze", c.dim(x.tensor, axis), axes=[0]) for axis in range(x.rank)]
    merged = c.constant([1])
    for size in sizes[kept:]:
        merged = c.op("Mul", merged, size)
    shape = c.op("Concat", *sizes[:kept], c.pick([merged, [-1]]), axis=0)
    return Known(c.op("Reshape", x.tensor, shape), x.dtype, (*x.shape[:kept], int(np.prod(x.shape[kept:]))))


@step
def concat(c, x):
    x = with_axis(c, x)
    axis, more = c.axis(x.rank), c.size(1, 2)
    parts = c.shuffled([x.tensor, fresh(c, x.dtype, replaced(x.shape, axis, [more])).tensor])
    return Known(c.op("Concat", *parts, axis=axis), x.dtype, replaced(x.shape, axis, [x.shape[axis] + more]))


@step
def slice_(c, x):
    x = with_axis(c, x)
    axis = c.axis(x.rank)
    start, end, stride = c.pick([(0, 2, 1), (1, 2**63 - 1, 1), (-2, 9, 1), (0, -1, 1), (0, 9, 2), (-1, -99, -1)])
    stride = stride if c.opset >= 10 else 1
    sliced = c.op("Slice", x.tensor, starts=[start], ends=[end], axes=[axis], steps=[stride])
    return Known(sliced, x.dtype, replaced(x.shape, axis, [len(range(x.shape[axis])[start:end:stride])]))


@step
def gather(c, x):
    x = with_axis(c, x)
    axis = c.axis(x.rank)
    indices = c.indices(x.shape[axis], c.shape(0, 1), negative=c.opset >= 11)
    return Known(c.op("Gather", x.tensor, indices, axis=axis), x.dtype, replaced(x.shape, axis, indices.shape))


@step
def gather_nd(c, x):
    if c.opset < 11 or not x.rank:
        return gather(c, x)
    depth, outer = c.int(1, x.rank), c.shape(0, 1)
    return Known(c.op("GatherND", x.tensor, c.indices(x.shape[:depth], outer)), x.dtype, outer + x.shape[depth:])


@step
def expand(c, x):
    like = fresh(c, "float32", (c.size(1, 3), *x.shape), constant=False)
    return Known(c.op("Expand", x.tensor, c.op("Shape", like.tensor)), x.dtype, like.shape)


@step
def count_and_sum(c, x):
    """The sum is of zeros and ones, so its order does not matter."""
    x = convert(c, truth(c, with_axis(c, x)), "float32")
    axis, keep = c.axis(x.rank), c.int(0, 1)
    total = c.op(c.pick(["ReduceSum", "ReduceMax"]), x.tensor, axes=[axis], keepdims=keep)
    return Known(total, "float32", replaced(x.shape, axis, [1] * keep))


@step
def position_mask(c, x):
    """A transformer's mask, from Range and a comparison."""
    if c.opset < 11 or not x.rank:
        return where(c, x)
    x = number(c, x)
    mask = c.op("Less", c.op("Range", 0, c.dim(x.tensor, x.rank - 1), 1), c.int(0, 3))
    fill = c.constant(-np.inf if x.dtype == "float32" else -9, x.dtype)
    return Known(c.op("Where", mask, x.tensor, fill), x.dtype, x.shape)


@step
def scale_by_size(c, x):
    x = number(c, with_axis(c, x))
    size = c.cast(c.op("Add", c.dim(x.tensor, c.int(0, x.rank - 1)), 1), x.dtype)
    return Known(c.op(c.pick(["Mul", "Div"]), x.tensor, size), x.dtype, x.shape)


@generator("", opsets="9+", on="opset-7 opset-9 opset-11 onnxruntime-1.7", cases=60)
@generator("", opsets="9+", on="tensorrt-7.0 tensorrt-7.2 tensorrt-8.0 tensorrt-8.6", cases=100)
@generator("", opsets="9+", on="onnxjs onnxruntime-web-webgl", options="--allow-retype", cases=50)
@generator("", opsets="9+", on="opset-24", deny="Where GatherND Expand Xor Min", cases=30)
def random_graph(c):
    values = [fresh(c, c.pick(NUMBERS), c.shape(1, 3, static=c.target in ("onnxjs", "onnxruntime-web-webgl")))]
    unread = []
    for _ in range(c.int(2, 6)):
        x = values[-1] if c.chance(0.7) else c.pick(values)
        values.append(c.pick(STEPS)(c, x))
        unread = [y for y in unread if y is not x] + values[-1:]
    return [y.tensor for y in unread]
