"""Patterns that --simplify shortens, each among near misses that it must leave as they are."""

import math

import numpy as np

from .. import ANY, FLOATS, generator
from .graphs import random_graph

SIMPLIFY = {"options": "--simplify", "on": "opset-24 tensorrt-8.6"}
END = 2**63 - 1


def data(c, shape, dtype="float32"):
    """Moderate numbers, whose sums may cancel."""
    c.tolerate(atol=1e-4)
    return c.tensor(dtype, shape, low=-4, high=4, special=False, constant=False)


def weight(c, shape, low=-2, high=2, dtype="float32"):
    return c.tensor(dtype, shape, low=low, high=high, special=False, constant=True)


def either_way(c, op, a, b):
    return c.op(op, *c.shuffled([a, b]))


def and_sometimes(c, result, inner):
    """An inner value that is an output too must survive."""
    return [result, inner] if c.chance(0.15) else result


@generator("", opsets="9+", on="opset-24 opset-9 tensorrt-7.2 onnxruntime-1.7", options="--simplify", cases=160)
def any_graph(c):
    return random_graph(c)


@generator("precompute", opsets="9+", **SIMPLIFY)
def known(c):
    shape = c.shape(1, 3, low=1)
    x = c.tensor("float32", shape, constant=False)
    table = c.op("Transpose", weight(c, (c.int(1, 3), 1)))
    size = c.cast(c.op("Mul", c.dim(x, c.int(0, x.rank - 1)), c.int(1, 3)), "float32")
    return c.op("Mul", c.op("Unsqueeze", x, axes=[x.rank]), either_way(c, c.pick(["Add", "Sub", "Mul"]), table, size))


def neutral(c, x):
    op = c.pick(["And", "Or", "Xor"] if x.dtype == bool else ["Add", "Sub", "Mul", "Div"])
    number = int(op in ("And", "Mul", "Div")) or int(c.chance(0.2))
    other = c.constant(np.full(c.pick([(), (1,), (1,) * (x.rank + 1), (2, *(1,) * x.rank)]), number, x.dtype))
    return c.op(op, x, other) if op == "Div" else either_way(c, op, x, other)


def repeated(c, x):
    op = "Not" if x.dtype == bool else c.pick(["Neg", "Relu"] if x.dtype == "float32" else ["Neg"])
    for _ in range(c.int(2, 4)):
        x = c.op(op, x)
    return x


def whole_slice(c, x):
    start, end, step = c.pick([(0, END, 1), (0, 4, 1), (-4, END, 1), (-1, -END, -1), (0, END, 2)])
    return c.op("Slice", x, [start], [end], [c.axis(x.rank)], c.maybe([step]))


def pooled(c, x):
    options = {"strides": c.maybe([c.int(1, 2)]), "pads": c.maybe([0, 0])}
    x = c.tensor("float32", (1, 2, c.size(1, 4)), low=-9, high=9, constant=False)
    return c.op(c.pick(["MaxPool", "AveragePool"]), x, kernel_shape=[1], **options)


IDLE = (
    neutral,
    neutral,
    neutral,
    repeated,
    repeated,
    whole_slice,
    whole_slice,
    pooled,
    lambda c, x: c.op("Pad", c.cast(x, "float32"), [c.pick([0, 1]), *[0] * (x.rank - 1)] * 2),
    lambda c, x: c.op("Pad", c.cast(x, "float32"), [1, *[0] * (x.rank - 1), -1, *[0] * (x.rank - 1)]),
    lambda c, x: c.op("Tile", x, [c.pick([1, 1, 2]) for _ in x.shape]),
    lambda c, x: c.op("Expand", x, [1] * c.int(1, x.rank + 1)),
    lambda c, x: c.op("Reshape", x, c.op("Shape", x)),
    lambda c, x: c.op("Flatten", x, axis=1),
    lambda c, x: c.op("Concat", *[x] * c.int(1, 2), axis=c.axis(x.rank)),
    lambda c, x: c.op(c.pick(["Sum", "Mean"]), *[c.cast(x, "float32")] * c.int(1, 2)),
)


@generator("drop-no-op", opsets="11+", cases=64, **SIMPLIFY)
def idle(c):
    x = c.tensor(["float32", "float32", "int64", "bool"], c.shape(1, 3), constant=False)
    return c.op("Unsqueeze", c.in_turn(IDLE)(c, x), axes=[0])


@generator("merge-constants", cases=40, **SIMPLIFY)
def two_constants(c):
    shape, dtype = c.shape(0, 2, low=1, static=True), c.pick(["float32", "float32", "int64"])
    x = c.tensor(dtype, shape, low=1, high=9, constant=False)
    ops = ["Mul", "Div"] * 3 + ["Add"] if dtype == "float32" else ["Add"] * 3 + ["Mul"]
    first, second = (weight(c, shape[c.int(0, len(shape)) :], 1, 5, dtype) for _ in range(2))
    inner = either_way(c, c.pick(ops), x, first)
    return and_sometimes(c, either_way(c, c.pick(ops), inner, second), inner)


def size_of(c, x, axis):
    """As a list of one, in the ways of exporters."""
    if c.chance():
        return c.op("Unsqueeze", c.dim(x, axis), axes=[0])
    return c.op("Slice", c.op("Shape", x), starts=[axis], ends=[axis + 1])


@generator("look-up-sizes", opsets="11+", cases=32, **SIMPLIFY)
def listed_sizes(c):
    x = c.tensor("float32", c.shape(2, 4, low=1), constant=False)
    parts = [size_of(c, x, c.int(0, x.rank - 1)) for _ in range(c.int(1, 3))]
    parts += c.pick([[], [[2]], [c.op("Add", parts[0], [1])]])
    sizes = c.op("Concat", *c.shuffled(parts), axis=0)
    if c.chance():
        sizes = c.op("Where", c.op("Equal", sizes, c.pick([-1, -1, 2])), 1, sizes)
    return c.op("Expand", c.tensor("float32", (), constant=False), sizes)


@generator("reshape-by-constant", opsets="9+", cases=40, **SIMPLIFY)
def computed_view(c):
    x = c.tensor("float32", (*c.shape(1, 3), 6), constant=False)
    order = range(x.rank - 1) if c.chance(0.7) else c.shuffled(range(x.rank - 1))
    parts = [size_of(c, x, axis) for axis in order]
    if len(parts) > 1 and c.chance(0.3):
        parts[:2] = [c.op("Mul", *parts[:2])]
    sizes = c.op("Concat", *parts, c.pick([[2, 3], [6], [3, 1, 2]]), axis=0)
    return c.op("Reshape", x, sizes, allowzero=c.maybe(1))


def view(c, x, shape):
    """A step that may keep the elements in their order, and the sizes after it."""
    axis, form = c.int(0, len(shape)), c.int(0, 4)
    if form == 0:
        return c.op("Flatten", x, axis=axis), (math.prod(shape[:axis]), math.prod(shape[axis:]))
    if form == 1:
        return c.op("Reshape", x, [0] * axis + [-1]), (*shape[:axis], math.prod(shape[axis:]))
    if form == 2 and shape:
        order = c.shuffled(range(len(shape)))
        return c.op("Transpose", x, perm=order), tuple(shape[i] for i in order)
    if form == 3 and axis < len(shape):
        return c.op("Gather", x, c.int(-1, 0), axis=axis), shape[:axis] + shape[axis + 1 :]
    return c.op("Unsqueeze", x, axes=[axis]), (*shape[:axis], 1, *shape[axis:])


@generator("merge-views", opsets="11+", cases=60, **SIMPLIFY)
def views(c):
    shape = c.shape(1, 4, high=3)
    x = c.tensor(c.common(ANY), shape, constant=False)
    for _ in range(c.int(2, 3)):
        x, shape = view(c, x, shape)
    return x


@generator("merge-transposes", opsets="11+", cases=32, **SIMPLIFY)
def transposes(c):
    x = c.tensor("float32", (c.size(2, 3),) * c.int(2, 4), constant=False)
    between = (
        lambda y: y,
        lambda y: c.op("Abs", y),
        lambda y: c.cast(y, "float64"),
        lambda y: either_way(c, "Sub", y, weight(c, c.pick([(), (1,), (x.shape[0],), (1,) * x.rank]))),
        lambda y: c.op("Softmax", c.op("Clip", y, -1.0, 1.0), axis=-1),
    )
    inner = c.pick(between)(c.op("Transpose", x, perm=c.maybe(c.shuffled(range(x.rank)), 0.8)))
    return and_sometimes(c, c.op("Transpose", inner, perm=c.maybe(c.shuffled(range(x.rank)), 0.8)), inner)


@generator("merge-slices", opsets="9+", cases=60, **SIMPLIFY)
def slices(c):
    x = c.tensor("float32", c.shape(1, 2, low=3, high=9), constant=False)
    rank = x.rank
    for _ in range(c.int(2, 3)):
        axes = c.axes(rank)
        starts = [c.pick([0, 1, 1, 2, 3, -2]) for _ in axes]
        ends = [c.pick([2, 4, 5, 7, END, END, -1]) for _ in axes]
        x = c.op("Slice", x, starts=starts, ends=ends, axes=axes, steps=c.maybe([c.pick([1, 1, 2]) for _ in axes]))
    return x


@generator("merge-concats", **SIMPLIFY)
def joins(c):
    dtype, shape = c.common(ANY), c.shape(1, 3)
    a, b = (c.tensor(dtype, shape, constant=False) for _ in range(2))
    axis = c.axis(len(shape))
    inner_axis = c.pick([axis, axis, c.axis(len(shape))])
    halves = [c.op("Concat", *c.shuffled([a, b]), axis=inner_axis) for _ in range(2)]
    return and_sometimes(c, c.op("Concat", *halves, axis=axis), halves[0])


def about(c, number):
    """Now and then another number, which makes the pattern something else."""
    return float(number * c.pick([1] * 11 + [1.05]))


def scaled(c, x, factor):
    return c.op("Div", x, about(c, 1 / factor)) if c.chance() else either_way(c, "Mul", x, about(c, factor))


@generator("raise-norm", opsets="9+", cases=48, **SIMPLIFY)
def normalization(c):
    x = data(c, (*c.shape(0, 2, low=1), c.size(2, 5, static=c.chance(0.8))))
    last = list(range(c.pick([x.rank - 1, c.int(0, x.rank - 1)]), x.rank))

    def mean(y):
        return c.op("ReduceMean", y, axes=c.pick([last] * 7 + [[0]]))

    centred = c.op("Sub", x, mean(x)) if c.chance(0.7) else x
    squares = c.op("Pow", centred, 2.0) if c.chance() else c.op("Mul", centred, centred)
    root = c.op("Sqrt", either_way(c, "Add", mean(squares), c.pick([1e-2, 0.5])))
    if c.chance():
        return c.op("Div", centred, root)
    return either_way(c, "Mul", centred, c.op("Reciprocal", root) if c.chance() else c.op("Div", about(c, 1), root))


def product(c, x, gate, factor):
    first, second = c.shuffled([x, gate])
    if c.chance():
        return scaled(c, c.op("Mul", first, second), factor)
    return either_way(c, "Mul", scaled(c, first, factor), second)


@generator("raise-gelu", opsets="9+", on="opset-24 tensorrt-10.3", options="--simplify", cases=40)
def gelu(c):
    x = data(c, c.shape(1, 2, low=1))
    if c.chance():
        curve = c.op("Erf", scaled(c, x, 2**-0.5))
    else:
        cube = c.op("Pow", x, 3.0) if c.chance() else either_way(c, "Mul", x, c.op("Mul", x, x))
        curve = c.op("Tanh", scaled(c, either_way(c, "Add", x, scaled(c, cube, 0.044715)), math.sqrt(2 / math.pi)))
    if c.chance(0.3):
        return either_way(c, "Mul", x, either_way(c, "Add", scaled(c, curve, 0.5), about(c, 0.5)))
    return product(c, x, either_way(c, "Add", curve, about(c, 1)), 0.5)


@generator("raise-hard-swish", on="opset-24 tensorrt-7.2", options="--simplify", cases=32)
def hard_swish(c):
    x = data(c, c.shape(1, 2, low=1))
    if c.chance(0.25):
        return either_way(c, "Mul", x, c.op("HardSigmoid", x, alpha=c.maybe(about(c, 1 / 6), 0.8)))
    ramp = c.op("Clip", either_way(c, "Add", x, about(c, 3)), min=0.0, max=c.maybe(about(c, 6), 0.9))
    return product(c, x, ramp, 1 / 6) if c.chance(0.7) else scaled(c, ramp, 1 / 6)


# Every axis of a layer's result has this size, so that a weight along the wrong one would broadcast too.
SIDE = 4


def convolution(c, op):
    groups = c.pick([1, 1, 2, SIDE])
    x = data(c, (c.pick([SIDE, c.size(1, 2)]), SIDE, SIDE + (1 if op == "Conv" else -1)))
    return c.op(op, x, weight(c, (SIDE, SIDE // groups, 2)), c.maybe(weight(c, (SIDE,))), group=groups), 3


def gemm(c):
    options = {"transB": c.int(0, 1), "alpha": c.maybe(0.5), "beta": c.maybe(2.0, 0.2)}
    bias = weight(c, c.pick([(SIDE,), (1,), (SIDE, 1)]))
    return c.op("Gemm", data(c, (SIDE, SIDE)), weight(c, (SIDE, SIDE)), c.maybe(bias, 0.7), **options), 2


def norm(c, op, count):
    parameters = [weight(c, (SIDE,), low=0.5) for _ in range(count)]
    return c.op(op, data(c, (SIDE,) * 3), *parameters, epsilon=0.1), 3


LAYERS = (
    lambda c: convolution(c, "Conv"),
    lambda c: convolution(c, "ConvTranspose"),
    gemm,
    lambda c: (c.op("MatMul", data(c, (SIDE,) * 3), weight(c, (SIDE, SIDE))), 3),
    lambda c: norm(c, "BatchNormalization", 4),
    lambda c: norm(c, "InstanceNormalization", 2),
    lambda c: norm(c, "LayerNormalization", c.int(1, 2)) if c.opset >= 17 else gemm(c),
    lambda c: norm(c, "RMSNormalization", 1) if c.opset >= 23 else convolution(c, "Conv"),
)


@generator("fuse-affine", opsets="11+", cases=96, **SIMPLIFY)
def affine(c):
    inner, rank = c.in_turn(LAYERS)(c)
    y = inner
    for op in [c.pick(["Add", "Sub", "Mul", "Div", "BatchNormalization"]) for _ in range(c.int(1, 2))]:
        number = weight(c, c.pick([(), (SIDE,), (SIDE, 1), (1, SIDE, 1)[-rank:]]), low=0.5)
        if op == "BatchNormalization":
            y = c.op(op, y, *(weight(c, (SIDE,), low=0.5) for _ in range(4)), epsilon=c.maybe(0.25))
        else:
            y = c.op(op, y, number) if op == "Div" else either_way(c, op, y, number)
    return and_sometimes(c, y, inner)


@generator("fuse-input-scale", **SIMPLIFY)
def scaled_input(c):
    groups = c.pick([1, 1, 2, SIDE])
    x = data(c, (c.size(1, 2), c.pick([SIDE] * 3 + [1]), SIDE))
    scale = weight(c, c.pick([(SIDE, 1), (1, SIDE, 1)] + [(), (SIDE,)] * (x.shape[1] == SIDE)))
    w = weight(c, (SIDE * c.int(1, 2), SIDE // groups, 2))
    return c.op("Conv", either_way(c, "Mul", x, scale), w, group=groups, pads=c.maybe([1, 0]))


@generator("fuse-pad", cases=32, **SIMPLIFY)
def padded_input(c):
    rank = c.int(1, 2)
    x = data(c, (c.size(1, 2), 2, *(c.size(4, 6) for _ in range(rank))))
    before, after = ([c.pick([0] * 9 + [1]), 0, *(c.pick([0, 1, 2, 1, 2, -1]) for _ in range(rank))] for _ in range(2))
    fill = c.maybe(c.pick([0.0, 0.0, 1.0]))
    padded = c.op("Pad", x, pads=before + after, value=fill, constant_value=fill, mode=c.maybe("edge", 0.1))
    own = c.pick([{}, {"pads": [c.int(0, 1) for _ in range(2 * rank)]}, {"auto_pad": c.pick(["VALID", "SAME_UPPER"])}])
    return c.op("Conv", padded, weight(c, (3, 2, *[2] * rank)), strides=c.maybe([2] * rank), **own)


@generator("fuse-gemm", cases=32, **SIMPLIFY)
def dense(c):
    dtype, rows = c.common([name for name in FLOATS if name != "float16"]), c.size(1, 3)
    operands = []
    for shape in (rows, 3), (3, 3):
        turned = c.chance()
        x = data(c, shape[::-1] if turned else shape, dtype)
        operands.append(c.op("Transpose", x, perm=c.maybe([1, 0])) if turned else x)
    inner = c.op("MatMul", *operands)
    bias = data(c, c.pick([(), (3,), (rows, 1), (rows, 3), (2, 1, 3), (c.size(1, 1), 3)]), dtype)
    return and_sometimes(c, either_way(c, "Add", inner, bias), inner)


@generator("merge-duplicates drop-unused", opsets="9+", cases=32, **SIMPLIFY)
def twins(c):
    x = c.tensor("float32", c.shape(1, 3, low=1), constant=False)
    step = c.pick([
        lambda: c.op("LeakyRelu", x, alpha=c.pick([0.5, 0.5, 0.25])),
        lambda: either_way(c, "Sub", x, c.pick([2.0, 2.0, 3.0])),
        lambda: c.cast(c.dim(c.op("Abs", x), c.int(0, x.rank - 1)), "float32"),
    ])  # fmt: skip
    first, second, _unused = step(), step(), step()
    return c.pick([[c.op("Identity", c.op("Sub", first, c.op("Neg", second)))], [first, second]])


@generator("", opsets="13+", **SIMPLIFY)
def quantized_layer(c):
    """Scales are powers of two. A pair that is lost, or a factor that crosses one, changes the levels."""

    def pair(x):
        parameters = c.constant(2.0 ** c.int(-3, -1), "float32"), c.constant(0, "int8")
        return c.op("DequantizeLinear", c.op("QuantizeLinear", x, *parameters), *parameters)

    x = pair(c.op("Mul", data(c, (c.size(1, 3), 3)), c.pick([1.0, 4.0])))
    y = c.op("MatMul", x, c.op("Transpose", pair(weight(c, (3, 3)))))
    y = pair(c.op("Add", c.op("Identity", y), [0.5, 1.0, -2.0]))
    return c.op("Mul", y, 3.0)
