from .. import INDICES, assumption, generator
from ..assumptions import integers_within

SMALL = ("int8", "uint8", "int16", "uint16")


@assumption("float-exact-integers")
def fits_float(arrays):
    return integers_within(arrays, -(2**24), 2**24)


@assumption("double-exact-integers")
def fits_double(arrays):
    return integers_within(arrays, -(2**53), 2**53)


@assumption("int64-range")
def fits_int64(arrays):
    return integers_within(arrays, -(2**63), 2**63 - 1)


def arithmetic(c, dtype, shape, steps):
    x = c.tensor(dtype, shape)
    for _ in range(steps):
        op = c.pick(["Add", "Sub", "Mul", "Max", "Div"])
        x = c.op(op, x, c.tensor(dtype, c.broadcast(shape), **({"low": 1, "high": 9} if op == "Div" else {})))
    return x


@generator("move-in-other-type", opsets="11-13", on="tensorrt-7.2 onnxruntime-1.7", cases=48)
def move_elements(c):
    x = c.tensor(
        ("bool",) if c.target.startswith("tensorrt") else ("bool", "int8", "int16", "uint16"), c.shape(1, 3, low=1)
    )
    axis = c.axis(x.rank)
    return c.pick([
        lambda: c.op("Concat", x, c.tensor(x.dtype, x.shape), axis=axis),
        lambda: c.op("Gather", x, c.indices(x.shape[axis], c.shape(0, 2), negative=False), axis=axis),
        lambda: c.op("Where", c.tensor("bool", c.broadcast(x.shape)), x, c.tensor(x.dtype, c.broadcast(x.shape))),
        lambda: c.op("Tile", x, [c.int(1, 2) for _ in x.shape]),
        lambda: c.op("Expand", x, [2] + [1] * x.rank),
        lambda: c.op("Slice", x, [c.int(0, 1)], [9], [axis]),
    ])()  # fmt: skip


@generator("move-in-other-type", opsets="20+", on="opset-11 tensorrt-7.2")
def select_elements(c):
    if c.chance():
        x = c.tensor("bool", c.shape(1, 3))
        return c.op(c.pick(["ReduceMax", "ReduceMin"]), x, axes=c.axes(x.rank))
    x = c.tensor(INDICES, c.shape(1, 3, low=1), special=c.chance(0.2))
    return c.op("ArgMax", x, axis=c.axis(x.rank)) if c.chance() else c.op("Relu", x)


@generator("compute-in-other-type", opsets="14+", on="opset-13 onnxruntime-1.7", cases=24)
def integer_arithmetic(c):
    return arithmetic(c, c.pick([*SMALL, "uint32", "uint64"]), c.shape(0, 2), 2)


@generator("double-op-in-float", opsets="9-12", on="onnxruntime-1.7", cases=8)
def unary_on_doubles(c):
    c.tolerate(1e-5, 1e-3)
    x = c.tensor("float64", c.shape(), low=-3, high=3)
    return c.op(c.pick(["Softsign", "Cos", "Atan"]), c.op("Abs", x))


@generator(
    "widen-integers", opsets="14+", on="tensorrt-7.2 tensorrt-8.6 onnxjs-cpu", options="--allow-retype", cases=18
)
def small_integers(c):
    dtype = c.pick(SMALL[1:])
    shape = c.shape(1, 2, low=1, static=c.target == "onnxjs-cpu")
    x = arithmetic(c, dtype, shape, c.int(0, 3))
    if c.chance(0.3):
        source = c.tensor("int32", shape) if c.chance() else c.tensor("float32", shape, low=0, high=250)
        x = c.op("Add", x, c.cast(source, dtype))
    return c.cast(x, c.pick([*SMALL, "float32", "int32"])) if c.chance() else c.op("Identity", x)


@generator("remove-double", opsets="9-13", on="tensorrt-7.2", options="--allow-retype", cases=12)
@generator("remove-half", opsets="9-13", on="onnxjs-cpu", options="--allow-retype", cases=12)
def missing_floats(c):
    c.tolerate(2e-2, 1e-2)
    dtype = "float64" if c.target == "tensorrt-7.2" else "float16"
    shape = c.shape(1, 2, low=1)
    x, y = (c.tensor(c.pick([dtype, "float32"]), shape, low=-3, high=3) for _ in range(2))
    result = c.op("Mul", c.cast(x, dtype), c.op("Tanh", c.cast(y, dtype)))
    return c.cast(result, "float32") if c.chance() else result


@generator("retype-bool-input", opsets="9-13", on="onnxjs-cpu", options="--allow-retype", cases=8)
def bool_input(c):
    shape = c.shape(1, 3, low=1, static=True)
    mask = c.tensor("bool", c.broadcast(shape), constant=False)
    return c.op("Where", c.op("Not", mask) if c.chance() else mask, *(c.tensor("float32", shape) for _ in range(2)))


@generator("retype-output", opsets="9-13", on="onnxjs-cpu onnxjs-webgl", options="--allow-retype", cases=12)
def output_of_a_missing_type(c):
    x = c.op("Neg", c.tensor("float32", c.shape(1, 2, low=1, static=True), low=-99, high=99, constant=False))
    return c.cast(x, c.pick(["float64", "int32"]))


@generator("half-op-in-float", opsets="13-20", on="onnxruntime-1.7 onnxruntime-1.17", cases=8)
def unary_on_bfloat16(c):
    c.tolerate(1e-2, 1e-2)
    x = c.op("Cast", c.tensor("float32", c.shape(), low=-3, high=3), to=16)
    return c.cast(c.op(c.pick(["Tanh", "Floor", "Exp"]), x), "float32")


@generator("saturate-bound", opsets="12-13", on="onnxjs-cpu", cases=8)
def clip_without_limit(c):
    x = c.tensor("int64", c.shape(1, 2, low=1, static=True), low=-1000, high=1000, constant=False)
    low, high = (c.constant(bound, "int64") for bound in c.pick([(-(2**63), 7), (0, 2**63 - 1)]))
    return c.op("Clip", x, low, high) if c.chance() else c.op("Min", c.op("Max", x, low), high)


@generator("drop-zip-map", opsets="11-13", on="tensorrt-8.6", options="--allow-retype", cases=4)
def scores_by_class(c):
    classes = c.int(1, 4)
    x = c.tensor("float32", (c.size(low=1), classes), constant=False)
    c.expect(-x.value)
    return c.op("ZipMap", c.op("Neg", x), domain="ai.onnx.ml", classlabels_int64s=c.shuffled(range(classes)))
