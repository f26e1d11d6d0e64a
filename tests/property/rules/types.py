from .. import generator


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
