from .. import INDICES, generator


@generator(
    "fold", opsets="11+", on="opset-24", deny="Sub Transpose Concat Gather Range Tile Shape Less Cast", total=True
)
def constant_expression(c):
    x = c.tensor("float32", c.shape(1, 3, static=True))
    k = c.tensor(("float32", *INDICES), x.shape, constant=True, special=False)
    axis = c.axis(k.rank)
    folded = c.pick([
        lambda: c.op("Sub", k, c.tensor(k.dtype, c.broadcast(k.shape), constant=True, special=False)),
        lambda: c.op("Transpose", k, perm=c.shuffled(range(k.rank))),
        lambda: c.op("Concat", k, c.tensor(k.dtype, k.shape, constant=True), axis=axis),
        lambda: c.op("Gather", k, c.indices(k.shape[axis], c.shape(0, 2), constant=True), axis=axis),
        lambda: c.op("Range", c.int(-3, 3), c.dim(x, axis), c.pick([1, 2, -1])),
        lambda: c.op("Tile", k, c.op("Shape", x)),
        lambda: c.cast(c.op("Less", k, c.constant(1, k.dtype)), "float32"),
    ])()  # fmt: skip
    return c.op("Relu", x), folded


@generator("store-constants", opsets="11-13", on="tensorrt-7.2")
def computed_parameter(c):
    x = c.tensor("float32", c.shape(4, 4, low=2))
    if c.chance():
        halves = [[0, 0, c.int(0, 2), c.int(0, 2)] for _ in range(2)]
        return c.op("Pad", x, c.op("Concat", *halves, axis=0))
    low, high = c.float(-2, 0), c.float(0, 2)
    return c.op("Clip", x, c.op("Neg", -low), c.op("Mul", high, 2.0))


@generator("computed-bool", opsets="9-13", on="tensorrt-7.2")
def stored_condition(c):
    x = c.tensor(("float32", "int32"), c.shape(1, 3))
    condition = c.tensor("bool", c.broadcast(x.shape), constant=True)
    return c.op("Where", condition, x, c.tensor(x.dtype, c.broadcast(x.shape)))


@generator("own-constants", opsets="13-17", on="opencv-4.10", cases=6)
def shared_constant(c):
    shape = (c.int(1, 3), c.int(1, 3))
    shared = c.tensor("float32", shape, constant=True)
    x, y = (c.tensor("float32", shape, constant=False) for _ in range(2))
    return [c.op("Concat", x, shared, axis=c.int(0, 1)), c.op("Sub", y, shared)]
