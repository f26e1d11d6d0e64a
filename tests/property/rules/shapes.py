from .. import generator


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
@generator("reshape-constant", opsets="7-13", on="onnxruntime-web-webgl")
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
