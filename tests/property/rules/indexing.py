from .. import generator


@generator("gather-nd", opsets="11+", deny="GatherND", cases=48)
def gather_nd(c):
    batch = c.shape(0, 2) if c.opset >= 12 else ()
    indexed = c.shape(1, 3, low=1)
    x = c.tensor(c.dtype("GatherND"), batch + indexed + c.shape(0, 2))
    indices = c.indices(indexed, batch + c.shape(0, 2))
    return c.op("GatherND", x, indices, batch_dims=len(batch) or c.maybe(0))
