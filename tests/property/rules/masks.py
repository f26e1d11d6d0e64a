"""The forms that PyTorch's exporters give to `x[mask]`, and some that only look like them. numpy is the oracle."""

import numpy as np

from .. import generator

TYPES = ("float32", "float32", "float32", "int64", "int32", "float64")
END = 2**63 - 1


def masked(c, rows=True, dtype=TYPES, **limits):
    """A tensor, and a mask of its leading axes: the input, and the input as the model spells it."""
    covered = c.shape(1, 2, low=1)
    x = c.tensor(c.common(dtype), covered + (c.shape(0, 2, low=1) if rows else ()), **limits)
    if x.shape == covered and c.chance(0.3):
        bound = c.constant(1, x.dtype)
        return x, x.value > 1, c.op("Greater", x, bound)
    mask = c.tensor("bool", covered, constant=False)
    return x, mask.value, c.cast(mask, "bool") if c.chance() else mask


def positions(c, mask):
    return c.op("Transpose", c.op("NonZero", mask), perm=[1, 0])


def select(c, x, mask):
    return c.op("GatherND", x, positions(c, mask))


def select_as_torch_16(c, x, mask):
    """Invalid unless the mask has one axis."""
    return c.op("Gather", x, c.op("Squeeze", positions(c, mask), axes=[1]), axis=0)


def select_by_aten(c, x, mask):
    return c.op("ATen", x, c.op("SequenceConstruct", mask), operator="index")


def selected_values(c, x, truth, mask, read):
    """The right side of `x[m] = z[m]`, `x[m] += c`, `x[m] = c - z[m]` and the like: its node and its values."""
    z = x if c.chance(0.4) else c.tensor(x.dtype, x.shape, constant=False)
    node, values = read(c, z, mask), z.value[truth]
    number = c.tensor(x.dtype, c.broadcast(x.shape[truth.ndim :]), special=False)
    match c.pick(["copy", "add", "subtract from", "multiply selections"]):
        case "add":
            return c.op("Add", node, number), values + number.value
        case "subtract from":
            return c.op("Sub", number, node), number.value - values
        case "multiply selections":
            return c.op("Mul", node, read(c, x, mask)), values * x.value[truth]
    return node, values


def any_values(c, x, truth, mask, read):
    if c.chance(0.6):
        return selected_values(c, x, truth, mask, read)
    same_everywhere = c.tensor(x.dtype, c.broadcast(x.shape[truth.ndim :]), constant=c.chance())
    return same_everywhere, same_everywhere.value


def assigned(x, where, values):
    result = x.value.copy()
    result[where] = values
    return result


def grid_shape(c, shape, x, covered):
    return c.op("Concat", shape, c.op("Slice", c.op("Shape", x), [covered], [END], [0]), axis=0)


@generator("mask-bool-indices", opsets="11-12", cases=40, total=True)
def bool_indices(c):
    x, truth, mask = masked(c)
    node, values = any_values(c, x, truth, mask, select_as_torch_16)
    c.expect(assigned(x, truth, values))
    flat = c.op("Reshape", mask, [-1])
    updates = c.op("Reshape", node, grid_shape(c, c.op("Shape", flat), x, 1))
    return c.op("ScatterND", x, c.op("Unsqueeze", flat, axes=[-1]), updates)


@generator("mask-index-put", opsets="11-13", cases=40, total=True)
def index_put(c):
    x, truth, mask = masked(c)
    node, values = any_values(c, x, truth, mask, select_by_aten)
    accumulate = c.chance(0.3)
    c.expect(assigned(x, truth, x.value[truth] + values if accumulate else values))
    rest = [c.op("Reshape", mask, [-1]), node, int(accumulate)] if c.chance() else [mask, node, accumulate]
    return c.op("ATen", x, *rest, operator="index_put")


@generator("mask-compacted-where", opsets="18-20", total=True)
def compacted_where(c):
    x, truth, mask = masked(c, rows=False)
    node, values = selected_values(c, x, truth, mask, select)
    c.expect(assigned(x, truth, values))
    return c.op("Where", mask, node, x)


def expand(c, x, shape):
    """PyTorch's `expand`, which takes -1 for a size that stays."""
    ones = c.op("ConstantOfShape", c.op("Shape", shape), value=np.ones(1, np.int64))
    return c.op("Expand", x, c.op("Where", c.op("Equal", shape, c.op("Mul", ones, -1)), ones, shape))


@generator("mask-columns", opsets="11-17", deny="NonZero", cases=32)
def columns(c):
    before, size, after = c.shape(1, 2, low=1), c.size(1), c.shape(0, 1, low=1)
    x, mask = c.tensor(c.common(TYPES), (*before, size, *after)), c.tensor("bool", (size,), constant=False)
    value, old = c.tensor(x.dtype, c.broadcast(after)), c.opset <= 12 and c.chance()
    # x[1:, m] and x[::2, m] look much the same.
    start, step = (0, 1) if old or c.chance(0.8) else c.pick([(1, 1), (0, 2)])
    c.expect(assigned(x, (slice(start, None, step),) * len(before) + (mask.value,), value.value))
    grid = [
        c.op("Reshape", c.op("Range", start, c.cast(c.dim(x, axis), "int64"), step), [-1] + [1] * (len(before) - axis))
        for axis in range(len(before))
    ] + [c.op("Reshape", mask, [-1]) if old else c.op("NonZero", mask)]
    total = grid[0]
    for index in grid[1:]:
        total = c.op("Add", total, index)
    shape = c.op("Shape", total)
    indices = c.op("Concat", *(c.op("Unsqueeze", expand(c, index, shape), axes=[-1]) for index in grid), axis=-1)
    full = grid_shape(c, shape, x, len(grid))
    return c.op("ScatterND", x, indices, c.op("Reshape", value if old else expand(c, value, full), full))


def scatter_in_order(c, x, mask, mask_rank, source):
    """How PyTorch 1.8 and later write both `masked_scatter` and an assignment of a tensor."""
    if mask_rank < x.rank:
        mask = c.op("Unsqueeze", mask, axes=list(range(mask_rank, x.rank)))
    indices = positions(c, c.op("Expand", mask, c.op("Shape", x)))
    count = c.op("Unsqueeze", c.dim(indices, 0), axes=[0])
    return c.op("ScatterND", x, indices, c.op("Slice", c.op("Reshape", source, [-1]), [0], count, [0]))


def flipped(c, mask):
    """Another mask that is true as often."""
    return c.op("Slice", mask, [-1], [-END], [0], [-1])


@generator("mask-nonzero", opsets="11+", deny="NonZero", cases=40)
def assignment_through_nonzero(c):
    x, truth, mask = masked(c)
    if c.chance(0.25):  # A term that another mask selects, and that lines up only once it is compacted.
        node = c.op("Sub", select(c, x, mask), select(c, x, flipped(c, mask)))
        values = x.value[truth] - x.value[truth[::-1]]
    else:
        node, values = selected_values(c, x, truth, mask, select)
    c.expect(assigned(x, truth, values))
    return scatter_in_order(c, x, mask, truth.ndim, node)


@generator("mask-nonzero", opsets="11+", deny="NonZero", cases=16, total=True)
def guarded_division(c):
    x = c.tensor("int32", c.shape(1, 3), low=-3, high=3)
    mask = c.op("Not", c.op("Equal", x, c.constant(0, "int32")))
    c.expect(np.where(x.value != 0, np.trunc(12 / x.value), 0).astype(np.int32))
    return c.op("ScatterND", x, positions(c, mask), c.op("Div", c.constant(12, "int32"), select(c, x, mask)))


@generator("masked-scatter", opsets="11+", on="opset-24 tensorrt-8.0", deny="NonZero", cases=40)
def masked_scatter(c):
    x, truth, mask = masked(c)
    places = x.value[truth]
    just_enough = c.chance()
    source = c.tensor(x.dtype, (places.size,) if just_enough else x.shape, constant=False)
    if not just_enough and c.chance():  # Selected by another mask: no Where can do that.
        c.expect(assigned(x, truth, source.value[truth[::-1]]))
        return scatter_in_order(c, x, mask, truth.ndim, select(c, source, flipped(c, mask)))
    c.expect(assigned(x, truth, source.value.ravel()[: places.size].reshape(places.shape)))
    return scatter_in_order(c, x, mask, truth.ndim, source)


@generator("mask-reduction", opsets="11+", deny="NonZero", cases=48, total=True)
def reduction(c):
    op = c.pick(["ReduceSum", "ReduceMean"])
    x, truth, mask = masked(c, dtype=("float32", "float64"))
    node, values = selected_values(c, x, truth, mask, c.pick([select, select, select_as_torch_16, select_by_aten]))
    others = [axis for axis in range(1, values.ndim) if c.chance()]
    axes, keep = c.maybe([0, *others], 0.7), c.int(0, 1)
    total = values.sum(axes and tuple(axes), keepdims=bool(keep))
    count = np.prod([values.shape[axis] for axis in axes or range(values.ndim)], dtype=x.dtype)
    c.expect(total / count if op == "ReduceMean" else total)
    c.tolerate(atol=1e-4, rtol=1e-5)  # The sum is rounded in another order.
    return c.op(op, node, axes=axes and [c.spelled(axis, values.ndim) for axis in axes], keepdims=keep)


@generator("mask-nonzero mask-reduction", opsets="13", on="onnxjs-cpu", cases=16)
def within_domain(c):
    """The mask is what keeps the op from giving NaN or an infinity."""
    x = c.tensor("float32", (c.size(1, 6),), special=False, scale=c.pick([0.3, 0.3, 100]))
    mask = c.op("And", c.op("Greater", x, 0.0), c.op("Less", x, 1.0))
    op = c.in_turn(["Log", "Sqrt", "Reciprocal", "Exp", "Asin", "Atanh", "Div", "Pow"])
    chosen = select(c, x, mask)
    values = c.op(op, *{"Div": [2.0, chosen], "Pow": [chosen, -1.5]}.get(op, [chosen]))
    return c.op("ScatterND", x, positions(c, mask), values) if c.chance() else c.op("ReduceSum", values, keepdims=0)
