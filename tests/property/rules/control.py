import numpy as np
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


@generator("if-both", opsets="11+", on="opset-24 tensorrt-7.2", deny="If")
def condition_from_data(c):
    x = c.tensor("float32", c.shape(1, 3, low=1, high=3, static=True), constant=False)
    condition = c.op("Greater", c.tensor("float32", c.pick([(), (1,)]), constant=False), c.constant(0, "float32"))

    def branch():
        return c.subgraph(lambda: c.op(c.pick(["Neg", "Sqrt", "Log", "Identity"]), x))

    return c.op("If", condition, then_branch=branch(), else_branch=branch())


@generator("scalar-operands", opsets="11+", on="openvino-2022.3")
def single_elements(c):
    x = c.tensor("float32", (c.int(1, 3), c.int(1, 3)), constant=False)
    if c.chance(0.5):
        return c.op("Range", 0, c.op("Cast", c.tensor("float32", (1,), low=1, high=5, constant=False), to=7), 1)
    condition = c.op("Greater", c.op("ReduceMax", x), c.constant(0, "float32"))
    branches = {"then_branch": c.subgraph(lambda: c.op("Neg", x)), "else_branch": c.subgraph(lambda: c.op("Abs", x))}
    return c.op("If", condition, **branches)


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


@generator("standard-body", opsets="17+", on="opset-16", cases=12)
def window(c):
    size = c.given(lambda rng: np.int64(rng.integers(2, 40)))
    c.tolerate(atol=1e-5)
    return c.op(c.in_turn(["Blackman", "Hamming", "Hann"]) + "Window", size, periodic=c.int(0, 1))


@generator("dead-code", opsets="11+", on="tensorrt-7.2", cases=8)
def dead_branch(c):
    x = c.tensor("float32", c.shape(1, 3), constant=False)
    c.op("Transpose", c.op("NonZero", x))
    return c.op("Neg", x)


@generator("unroll", opsets="11+", on="opset-24", deny="Loop Scan")
def loop(c):
    shape, turns = c.shape(1, 2, low=1), c.int(1, 4)
    start, state = c.tensor("float32", shape), ("float32", None)
    if c.chance(0.5):

        def turn(i, going, h):
            return [going, c.op("Add", h, c.cast(i, "float32")), c.op("Neg", i)]

        body = c.subgraph(turn, ("int64", c.pick([(), (1,)])), ("bool", ()), state)
        return c.op("Loop", c.constant(turns, "int64"), c.constant(True, "bool"), start, body=body, outputs=2)
    axis = c.int(0, len(shape))
    return c.op(
        "Scan",
        start,
        c.tensor("float32", (*shape[:axis], turns, *shape[axis:])),
        body=c.subgraph(lambda h, row: [c.op("Sub", h, row), c.op("Neg", h)], state, state),
        outputs=2,
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[c.int(0, 1)],
        scan_output_axes=[c.int(0, len(shape))],
        scan_output_directions=[c.int(0, 1)],
    )


@generator("read-sequence", opsets="11+", on="opset-10 tensorrt-7.2", cases=40)
def sequence(c):
    x = c.tensor("float32", (c.int(3, 6), *c.shape(0, 2, low=1)), constant=False)
    if c.chance(0.5):
        items = c.op("SplitToSequence", x, c.pick([None, c.constant(2, "int64"), [1, x.shape[0] - 1]]))
    else:
        items = c.op("SequenceConstruct", x, c.op("Neg", x))
    if c.chance(0.5):
        items = c.op("SequenceInsert", items, c.op("Abs", x), c.maybe(c.constant(c.int(-2, 2), "int64")))
        items = c.op("SequenceErase", items, c.maybe(c.constant(c.int(-2, 1), "int64")))
    at = c.op("SequenceAt", items, c.constant(c.int(-2, 1), "int64"))
    return [at, c.op("ConcatFromSequence", items, axis=0), c.op("SequenceLength", items)]


@generator("read-optional", opsets="18+", on="opset-13", cases=8)
def optional(c):
    x = c.tensor("float32", c.shape(), constant=False)
    maybe = c.op("Optional", x)
    return c.op("Where", c.op("OptionalHasElement", maybe), c.op("OptionalGetElement", maybe), c.op("Neg", x))


@generator("counted-loop", opsets="13+", on="tensorrt-8.6 tensorrt-10.3")
def counting(c):
    x = c.tensor("float32", (c.size(3, 5), 2), constant=False, special=False)
    steps, first = c.cast(c.dim(x, 0), "int32"), c.constant(c.int(0, 2), "int32")
    as_floats, carries, limited = c.chance(), c.chance(), c.chance(0.3)

    def less(a, b):
        return c.op("Less", *(c.cast(side, "float32") if as_floats else side for side in (a, b)))

    def turn(i, _, t, h, n):
        after, total = c.op("Add", t, c.constant(1, "int32")), c.op("Add", h, c.op("Gather", x, t))
        more = less(after, n if carries else steps)
        return [c.op("And", more, c.op("Less", c.op("Add", i, 1), 2)) if limited else more, after, total, n, total]

    body = c.subgraph(turn, ("int64", ()), ("bool", ()), ("int32", ()), ("float32", (2,)), ("int32", ()))
    entry = less(first, steps) if c.chance(0.7) else c.constant(True, "bool")
    return c.op("Loop", c.maybe(c.constant(3), 0.3), entry, first, [0.5, 1.0], steps, body=body, outputs=4)
