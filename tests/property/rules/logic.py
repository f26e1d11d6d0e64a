from .. import generator


@generator("where-bool", opsets="9+", deny="Where", cases=40, total=True)
def where_on_bools(c):
    shape = c.shape()
    condition = c.tensor("bool", shape)
    yes, no = (c.constant(c.chance()) if c.chance(0.3) else c.tensor("bool", c.broadcast(shape)) for _ in range(2))
    return c.op("Where", condition, yes, no)
