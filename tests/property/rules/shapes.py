import math

import numpy as np

from .. import FLOATS, assumption, generator


@generator("identity", on="opset-24", deny="Identity", cases=12)
def identity(c):
    x = c.tensor("float32", c.shape())
    same = c.op("Identity", c.op("Neg", x) if c.chance() else x)
    return c.pick([[c.op("Abs", same)], [same], [same, c.op("Identity", same)]])


def regrouped(c, x):
    """A computed shape for `x`, with two neighbouring axes merged, or the sizes shuffled, and perhaps a 1 added."""
    sizes = [c.op("Unsqueeze", c.dim(x, axis), axes=[0]) for axis in range(x.rank)]
    at = c.int(0, x.rank - 2)
    sizes = c.shuffled(sizes) if c.chance(0.3) else [*sizes[:at], c.op("Mul", *sizes[at : at + 2]), *sizes[at + 2 :]]
    sizes.insert(c.int(0, len(sizes)), c.maybe([1], 0.3))
    return c.op("Concat", *filter(None, sizes), axis=0)


@generator("reshape-constant", opsets="14+", on="opset-13", disable="reshape-allowzero")
def computed_shape(c):
    x = c.tensor("float32", c.shape(2, 4))
    return c.op("Reshape", x, regrouped(c, x), allowzero=1)


@generator("reshape-allowzero", opsets="14+", on="opset-13", disable="reshape-constant", cases=32)
def allowzero(c):
    x = c.tensor(c.common(), (*c.shape(1, 3), 0 if c.chance(0.2) else c.size()))
    return c.op("Reshape", x, regrouped(c, x), allowzero=1)


@generator("view-of-copy", opsets="9-12", on="onnxjs-webgl", cases=16)
def shared_view(c):
    x = c.tensor(c.pick(["float32", "int8", "bool"]), c.shape(1, 3, low=1))
    return [c.op("Unsqueeze", x, axes=[0]), c.op("Flatten", x, axis=1)]


@generator("reshape-without-shape", opsets="9-12", on="onnxjs-cpu", cases=16)
def shape_without_shape_op(c):
    x = c.tensor("float32", c.shape(2, 4, low=1), constant=False)
    return c.op("Reshape", x, regrouped(c, x))


@generator("copy-of-view", opsets="11-13", on="onnxruntime-web-webgl", cases=12)
def read_of_view(c):
    x = c.tensor("float32", c.shape(2, 3, low=2, static=True), constant=False)
    flat = c.op("Reshape", x, [-1])
    return c.op("Neg", flat) if c.chance() else c.op("Sub", flat, c.tensor("float32", (x.value.size,)))


@generator("identity-copy", opsets="9-12", on="onnxjs", cases=12)
def shared_output(c):
    x = c.tensor(c.pick(["float32", "bool"]), c.shape(low=1), constant=False)
    computed = c.op("Not" if x.dtype == "bool" else "Neg", x)
    return [computed, c.op("Identity", computed)]


@generator("spell-default", opsets="16-17", on="tensorrt-8.4 tensorrt-10.0", cases=16)
def default_attribute(c):
    x = c.tensor("float32", (3, 4), constant=False, special=False)
    row = c.tensor("float32", (1, 4))
    return [c.op("Reshape", x, [0, 2, 2]), c.op("Trilu", x), c.op("ScatterND", x, [[1]], row, reduction="none")]


@generator("shape-slice", opsets="15+", on="opset-13 tensorrt-8.6")
def shape_slice(c):
    x = c.tensor("float32", c.shape(), constant=False)
    return c.op("Shape", x, start=c.maybe(c.int(-6, 6)), end=c.maybe(c.int(-6, 6)))


@generator("size", deny="Size", cases=12)
def size(c):
    return c.op("Size", c.tensor("float32", c.shape(), constant=False))


def view(c, x, op):
    if op == "Flatten":
        return c.op(op, x, axis=c.int(-x.rank if c.opset >= 11 else 0, x.rank))
    if op == "Unsqueeze":
        count = c.int(1, 2)
        return c.op(op, x, axes=c.axes(x.rank + count, count, count))
    axes = c.axes(x.rank + 2, 2, 2)
    return c.op(op, c.op("Unsqueeze", x, axes=axes), axes=c.maybe(axes, 0.6))


@generator("view-axes", opsets="11+", on="onnxjs-cpu tensorrt-7.2", disable="view-as-reshape")
def view_axes(c):
    return view(c, c.tensor("float32", c.shape(0, 3, low=1), constant=False), c.pick(["Squeeze", "Unsqueeze"]))


@generator("view-as-reshape", deny="Flatten Squeeze", on="opset-24")
@generator("view-as-reshape", deny="Unsqueeze", on="opset-24", cases=12)
@generator("view-as-reshape", on="tensorrt-7.2")
def view_as_reshape(c):
    x = c.tensor(c.common(), c.shape(0, 3), constant=False)
    return view(c, x, c.pick(["Flatten", "Flatten", "Squeeze", "Unsqueeze"]))


@generator("reshape-as-views", deny="Reshape", on="opset-24", cases=32)
def reshape_as_views(c):
    x = c.tensor(c.common(), c.shape(0, 4, low=1, high=3, static=True), constant=False)
    at = c.int(0, x.rank)
    sizes = [size for size in (math.prod(x.shape[:at]), math.prod(x.shape[at:])) if size != 1]
    for _ in range(c.int(0, 2)):
        sizes.insert(c.int(0, len(sizes)), 1)
    return c.op("Reshape", x, c.constant(sizes, "int64"))


@generator("transpose-units", deny="Transpose", on="opset-24")
def transpose_units(c):
    x = c.tensor(c.common(), c.shuffled([1, 1, *c.shape(0, 2)]), constant=False)
    return c.op("Transpose", x, perm=c.maybe(c.shuffled(list(range(x.rank)))))


def sizes_like(c, shape):
    """These sizes as an input of Expand or ConstantOfShape: constant, or looked up."""
    return c.op("Shape", c.tensor("float32", shape, constant=False)) if c.chance() else c.constant(shape, "int64")


@generator("expand-tile", opsets="8+", deny="Expand", disable="expand-multiply", cases=32)
@generator("expand-multiply", opsets="8+", deny="Expand Tile Concat", on="opset-24", cases=32)
def expand(c):
    shape = c.shape(0, 4)
    x = c.tensor(c.common(), c.broadcast(shape), constant=False)
    return c.op("Expand", x, sizes_like(c, shape if c.chance() else c.broadcast(shape)))


@generator("expand-implied", opsets="9+", deny="Expand", on="opset-24")
def expand_implied(c):
    shape = c.shape(1, 3)
    x = c.op("Expand", c.tensor("float32", c.broadcast(shape), constant=False), sizes_like(c, shape))
    y = c.tensor("float32", shape if c.chance(0.7) else c.broadcast(shape))
    return c.op(c.pick(["Add", "Mul", "Less"]), *c.shuffled([x, y]))


@generator("constant-of-shape", opsets="9+", deny="ConstantOfShape", cases=16)
def constant_of_shape(c):
    value = c.maybe(np.array([c.int(0, 9)], c.common()))
    return c.op("ConstantOfShape", sizes_like(c, c.shape(0, 3)), value=value)


@generator("tile", deny="Tile", on="opset-24")
def tile(c):
    x = c.tensor(c.common(), c.shape(1, 3), constant=False)
    return c.op("Tile", x, sizes_like(c, c.shape(x.rank, x.rank, high=3)))


@generator("range-of-integers range-nonzero", opsets="11+", on="opset-9 opset-10", cases=32)
@generator("range-table", opsets="11+", on="opset-10", deny="NonZero")
def range_of_integers(c):
    dtype = c.pick(["int64", "int64", "int32"])
    start = c.constant(0, dtype) if c.chance() else c.tensor(dtype, (), low=-9, high=9)
    limit = c.tensor(dtype, (), low=-9, high=9, constant=False)
    step = c.pick([1, 1, 3, -1, -2])
    return c.op("Range", start, limit, c.given(lambda rng: np.array(step, dtype)))


@assumption("range-length")
def is_short(arrays):
    return all(array.size <= 4096 for array in arrays)


@generator("range-of-floats", opsets="11+", on="opset-9")
def range_of_floats(c):
    start, limit = (c.given(lambda rng: np.float32(rng.integers(-20, 20) / 4)) for _ in range(2))
    step = c.pick([1, 0.25, -0.5, 1.5])
    if c.chance(0.3):
        size = c.cast(c.dim(c.tensor("float32", c.shape(1, 1, high=9), constant=False), 0), "float32")
        return c.op("Range", c.constant(c.int(-2, 6), "float32"), size, c.constant(step, "float32"))
    return c.op("Range", start, limit, c.given(lambda rng: np.float32(step)))


@generator("range-of-floats", opsets="11+", on="opset-9")
def range_in_equal_parts(c):
    """The quotient is then within a rounding of a whole number."""
    start = c.given(lambda rng: np.float32(rng.integers(-20, 20) / 10)) if c.chance() else c.constant(0, "float32")
    limit = c.given(lambda rng: np.float32(rng.choice([-1, 1]) * rng.integers(21, 90) / 10), constant=False)
    span = float(limit.value) - float(start.value)
    step = c.given(lambda rng: np.float32(span / rng.integers(1, rng.choice([40, 9000]))), constant=False)
    c.expect(start.value + np.arange(np.ceil(span / float(step.value)), dtype="float32") * step.value)
    return c.op("Range", start, limit, step)


@generator("split-slices", deny="Split", cases=32)
@generator("split-sizes", opsets="18+", on="opset-13", disable="split-slices")
def split(c):
    count, before, after = c.int(1, 3), c.shape(0, 1), c.shape(0, 1)
    axis = c.spelled(len(before), len(before + after) + 1)
    if c.chance(0.4):
        sizes = c.shape(count, count)
        x = c.tensor(c.common(), (*before, sum(sizes), *after), constant=False)
        return c.op("Split", x, outputs=count, axis=axis, split=sizes_like(c, sizes) if c.opset >= 13 else list(sizes))
    size = c.size(5, 9) if c.opset >= 18 else c.size(1, 3) * count
    x = c.tensor(c.common(), (*before, size, *after), constant=False)
    return c.op("Split", x, outputs=count, axis=axis, num_outputs=count)


@generator("concat-parts", opsets="9-12", on="onnxjs", cases=16)
def concat(c):
    rest = c.shape(1, 2, low=1, static=True)
    parts = [c.tensor("float32", (c.int(1, 2), *rest), constant=False) for _ in range(c.pick([1, 2, 17, 20]))]
    parts.insert(c.int(0, len(parts)), c.maybe(c.constant(np.zeros((0, *rest)), "float32")))
    return c.op("Neg", c.op("Concat", *filter(None, parts), axis=0))


@generator("depth-to-space", deny="DepthToSpace")
@generator("depth-to-space-order", opsets="11+", on="opset-9", disable="depth-to-space", cases=16)
def depth_to_space(c):
    side = c.int(1, 3)
    x = c.tensor(FLOATS, (c.size(), c.size(1, 3) * side * side, c.size(1), c.size(1)), constant=False)
    return c.op("DepthToSpace", x, blocksize=side, mode=c.pick(["CRD", "CRD", "DCR", None]))


@generator("space-to-depth", deny="SpaceToDepth")
def space_to_depth(c):
    side = c.int(1, 3)
    x = c.tensor("float32", (c.size(), c.size(1, 3), c.size(1, 3) * side, c.size(1, 3) * side), constant=False)
    return c.op("SpaceToDepth", x, blocksize=side)


@generator("lower-rank", opsets="9-12", on="onnxjs-cpu", cases=32)
def many_axes(c):
    shape = c.shape(7, 9, low=1, high=3, static=True)
    x = c.op("Reshape", c.tensor("float32", (math.prod(shape),), constant=False), list(shape))
    if c.chance():
        operand = c.tensor("float32", c.broadcast(shape), constant=True)
        x = c.op("Mul", x, operand)
    if c.chance(0.8):
        x = c.op("Transpose", x, perm=c.shuffled(list(range(len(shape)))))
    return c.op("Flatten", x, axis=c.int(0, 7))


@generator("merge-axes", opsets="13", on="qnn-htp", cases=16)
def extreme_of_images(c):
    shape = c.shape(4, 4, low=1, high=3, static=True)
    operands = (c.tensor("float32", each, constant=False, special=False) for each in (shape, c.broadcast(shape)))
    return c.op(c.pick(["Max", "Min"]), *operands)


@generator("integer-sizes", opsets="9+", on="tensorrt-7.2 tensorrt-8.2", cases=80)
def size_computed_in_floats(c):
    x = c.tensor("float32", (c.size(1, 40),), constant=False, special=False)
    dtype = c.pick(["float32", "float32", "float64"]) if c.opset >= 13 else "float32"
    length = c.cast(c.op("Shape", x), dtype)

    def number(*options):
        return c.constant(c.pick(options), dtype)

    size = length
    for _ in range(c.int(1, 4)):
        match c.pick(["shift", "scale", "halve", "divide", "divide", "round", "clip", "negate"]):
            case "shift":
                size = c.op(c.pick(["Add", "Sub"]), size, length if c.chance(0.3) else number(1, 17, 20.5, -0.25))
            case "scale":
                size = c.op("Mul", size, number(2, 1.5, -0.5))
            case "halve":
                size = c.op("Div", size, number(2, -4, 0.5))
            case "divide":
                size = c.op(
                    c.pick(["Floor", "Ceil"]), c.op("Div", size, length if c.chance(0.2) else number(3, 7, 2.5))
                )
            case "round":
                size = c.op(c.pick(["Floor", "Ceil"]), size)
            case "clip":
                size = c.op("Clip", size, min=c.pick([0.0, -2.5]), max=c.maybe(9.5)) if dtype == "float32" else size
            case "negate":
                size = c.op("Neg", size)
    whole = c.cast(c.op("Div", size, number(3)) if c.chance(0.3) else size, "int64")
    return c.op("Expand", c.op("ReduceMax", x, keepdims=0), c.op("Add", whole, [1000]))


@generator("drop-placeholders", opsets="11-12", on="tensorrt-8.2 tensorrt-10.3", cases=8)
def resize_with_empty_sizes(c):
    x = c.tensor("float32", (1, c.size(low=1), *c.shape(2, 2, low=1)), low=-1, high=1, constant=False)
    rows = c.int(1, 3)
    scales = c.constant([1, 1, rows, 2], "float32")
    c.expect(x.value.repeat(rows, 2).repeat(2, 3))
    return c.op("Resize", x, c.constant([], "float32"), scales, c.constant([], "int64"))


@generator("fusion-barrier", opsets="13-17", on="onnxruntime-1.22", cases=9)
def fused_neighbours(c):
    x = c.tensor("float32", (c.size(low=1), 2, 3, 3), constant=False, low=-4, high=4)
    return c.in_turn(
        [
            lambda: c.op("MaxPool", c.op("Pad", x, [0, 0, 1, c.int(0, 3)] * 2), kernel_shape=[2, 2]),
            lambda: c.op("MatMul", c.op("Transpose", x, perm=[0, 1, 3, 2]), c.tensor("float32", (3,), special=False)),
            lambda: c.cast(c.cast(x, "int32"), "bool"),
        ]
    )()


@generator("spell-default", opsets="10-13", on="onnxruntime-1.7", cases=4)
def omitted_zero_point(c):
    return c.op("QuantizeLinear", c.tensor("float32", c.shape(), low=-9, high=300, constant=False), c.float(0.5, 2))


@generator("open-rank", opsets="11+", on="tensorrt-7.2 tensorrt-8.6", cases=32)
def squeeze_of_dynamic_sizes(c):
    """The sizes are drawn so that the assumption holds."""
    batch = c.size(2, 4)
    if c.chance():
        shape = (batch, *c.shuffled([1, 1, c.size(2, 4)]))
        return c.op("Neg", c.op("Squeeze", c.tensor("float32", shape, constant=False)))
    x = c.tensor("float32", (batch, c.size(1, 1), 3), constant=False)
    squeezed, same = c.subgraph(lambda: c.op("Squeeze", x, axes=[1])), c.subgraph(lambda: x)
    return c.op("Neg", c.op("If", c.op("Equal", c.dim(x, 1), 1), then_branch=squeezed, else_branch=same))


@generator("raise-rank scalar-by-arithmetic", opsets="13-17", on="opencv-4.10", cases=32)
def scalars_and_vectors(c):
    def operand(shape):
        return c.tensor("float32", shape, constant=False, special=False)

    n = c.int(1, 4)
    x = operand((n,))
    return c.in_turn(
        [
            lambda: c.op(c.pick(["Add", "Sub", "Less"]), operand(c.pick([(), (n,), (2, n), (n, 1)])), x),
            lambda: c.op("Mul", operand(()), operand(())),
            lambda: c.op("Gather", x, c.indices(n, c.shape(0, 2, low=1, static=True))),
            lambda: c.op("Gather", operand((2, n, 3)), c.indices(n, c.shape(0, 1, low=1, static=True)), axis=1),
            lambda: c.op("Concat", x, operand((c.int(1, 3),)), axis=c.pick([0, -1])),
            lambda: c.op("Slice", x, [c.int(0, n - 1)], [n], [c.pick([0, -1])]),
            lambda: c.op("CumSum", x, c.constant(c.pick([0, -1]), "int64"), reverse=c.int(0, 1)),
            lambda: c.op("GatherElements", x, c.indices(n, (3,))),
        ]
    )()


@generator("read-inputs", opsets="13-17", on="opencv-4.10", cases=4)
def input_read_only_for_its_shape(c):
    x = c.tensor("float32", (2, c.int(1, 4)), constant=False)
    like = c.tensor("float32", x.shape[::-1], constant=False)
    return c.op("Reshape", x, c.op("Shape", like))
