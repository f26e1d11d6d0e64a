from onnx import helper

from .. import generator


@generator("if-constant", opsets="11+", on="opset-24 tensorrt-7.2", deny="If")
def constant_condition(c):
    x = c.tensor("float32", (c.int(1, 3), *c.shape(0, 2)), constant=False)
    condition = c.constant(c.chance(0.5), "bool")

    def inner():
        return c.op("If", c.op("Not", condition), then_branch=branch("Neg"), else_branch=branch("Relu"))

    def branch(op):
        return c.subgraph(lambda: c.op(op, x))

    return c.op("If", condition, then_branch=c.subgraph(inner), else_branch=branch("Abs"))


@generator("inline-functions", opsets="14+", on="opset-13 tensorrt-7.2")
def local_function(c):
    imports = [helper.make_opsetid("", c.opset), helper.make_opsetid("local", 1)]
    inner = [helper.make_node(c.pick(["Sub", "Mul"]), ["a", "b"], ["c"])]
    outer = [helper.make_node("Inner", ["b", "a"], ["t"], domain="local"), helper.make_node("Relu", ["t"], ["c"])]
    for name, nodes in (("Inner", inner), ("Outer", outer)):
        c.functions.append(helper.make_function("local", name, ["a", "b"], ["c"], nodes, imports))
    x = c.tensor("float32", c.shape(), special=False)
    y = c.tensor("float32", c.broadcast(x.shape), special=False)
    return c.op("Outer", c.op("Outer", x, y, domain="local"), x, domain="local")


@generator("standard-body", opsets="20+", on="opset-16", cases=12)
def affine_grid(c):
    batch, sizes = c.int(1, 2), [c.int(2, 4) for _ in range(c.int(2, 3))]
    theta = c.tensor("float32", (batch, len(sizes), len(sizes) + 1), special=False, constant=False)
    c.tolerate(atol=1e-5)
    return c.op("AffineGrid", theta, [batch, 1, *sizes], align_corners=c.int(0, 1))
