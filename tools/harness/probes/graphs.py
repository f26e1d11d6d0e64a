"""What goes wrong between nodes: in a loader, in a cache of textures, in integers that are held as floats."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from onnxfit.probe.families.words import Fed, Probe, floats, graph, node

X = Fed((2, 3))
VIEWS = {
    "Reshape": "Reshape(a, shape)",
    "Flatten": "Flatten <axis = 0> (a)",
    "Unsqueeze": "Unsqueeze <axes = [0]> (a)",
    "Squeeze": "Squeeze <axes = [1]> (a)",
}
RESHAPES = (((2, 6), (3, 4)), ((2, 3, 4), (6, 4)), ((6,), (1, 6)), ((6,), (6, 1)), ((2, 3, 4), (1, 2, 1, 3, 4)))
READERS = {
    "Abs": "y = Abs(b)",
    "Add": "y = Add(b, v)",
    "Cast": "c = Cast <to = 1> (b) y = Abs(c)",
    "Clip": "y = Clip <min = -1.0, max = 1.0> (b)",
    "Mul": "c = Constant <value = float {2}> () y = Mul(b, c)",
    "Softmax": "y = Softmax(b)",
    "Sum": "y = Sum(b, v)",
}
# Each makes the integers j from the integers i, which are 1 or 2.
INTEGER_STEPS = {
    "Abs": "j = Abs(i)",
    "Add": "j = Add(i, i)",
    "Concat": "j = Concat <axis = 0> (i, i)",
    "Div": "k = Mul(i, i) l = Add(k, i) m = Add(l, i) n = Add(k, k) o = Div(m, n) j = Add(o, o)",
    "Flatten": "j = Flatten <axis = 0> (i)",
    "Gather": "j = Gather <axis = 1> (i, i)",
    "Neg": "j = Neg(i)",
    "ReduceMax": "j = ReduceMax <axes = [0]> (i)",
    "ReduceMean": "k = ReduceMean <axes = [1]> (i) j = Add(k, k)",
    "ReduceProd": "j = ReduceProd <axes = [0]> (i)",
    "ReduceSum": "j = ReduceSum <axes = [0]> (i)",
    "Split": "j, k = Split(i)",
    "Tile": "k = Constant <value = int64[2] {1, 2}> () j = Tile(i, k)",
    "Unsqueeze": "j = Unsqueeze <axes = [0]> (i)",
}


def removed_nodes() -> Iterator[Probe]:
    for op in ("Identity", "Dropout"):
        yield graph(f"{op}-inside", 9, f"a = Neg(x) b = {op}(a) c = {op}(b) y = Add(c, c)", x=X)
        yield graph(f"{op}-last", 9, f"a = Neg(x) y = {op}(a)", x=X)
        yield graph(f"{op}-twice", 9, f"a = Neg(x) b = {op}(a) y = {op}(b)", x=X)
        yield graph(f"{op}-of-stored", 9, f"y = {op}(w) z = Neg(x)", "y z", x=X, w=floats(1, 2))
        yield graph(f"{op}-of-input", 9, f"y = {op}(x) z = Neg(x)", "y z", x=X)
        yield graph(f"{op}-of-shared", 9, f"a = Neg(x) y = {op}(a) z = Abs(a)", "y z", x=X)
        yield graph(f"{op}-of-output", 9, f"y = Neg(x) z = {op}(y)", "y z", x=X)
        yield graph(f"{op}-read", 9, f"a = Neg(x) y = {op}(a) z = Abs(y)", "y z", x=X)
        yield graph(f"{op}-before-read-output", 9, f"a = Neg(x) y = {op}(a) z = Abs(x) w = Exp(z)", "y z w", x=X)
    yield graph("constant-output", 9, "y = Constant <value = float[2] {1, 2}> () z = Neg(x)", "y z", x=X)
    yield graph("constant-between", 9, "a = Neg(x) c = Constant <value = float {2}> () y = Mul(a, c)", x=X)
    yield graph("constant-float", 12, "c = Constant <value_float = 2.0> () y = Mul(x, c)", x=X)
    yield graph("read-output", 9, "y = Neg(x) z = Abs(y)", "y z", x=X)
    yield graph("unused-input", 9, "y = Neg(x)", x=X, unused=X)
    yield graph("unused-node", 9, "y = Neg(x) z = Abs(y)", x=X)
    yield graph("unused-wide-integer", 9, "y = Neg(x)", x=X, unused=[2**40])
    yield graph("same-operand", 9, "a = Neg(x) y = Mul(a, a)", x=X)


def views() -> Iterator[Probe]:
    """A view may share its input's memory, which another node reads before or after it."""
    x, shape = Fed((2, 1, 3)), [3, 1, 2]
    for op, view in VIEWS.items():
        start = f"a = Neg(x) y = {view}"
        yield graph(f"{op}-then-transpose", 9, f"{start} z = Transpose(a)", "y z", x=x, shape=shape)
        yield graph(f"{op}-then-abs", 9, f"{start} z = Abs(a)", "y z", x=x, shape=shape)
        yield graph(f"{op}-of-output", 9, start, "a y", x=x, shape=shape)
        yield graph(
            f"{op}-twice", 9, f"{start} b = Flatten(a) z = Transpose(y) w = Transpose(b)", "z w", x=x, shape=shape
        )
        yield graph(f"{op}-of-input", 9, f"b = {view} y = Transpose(b) z = Transpose(a)", "y z", a=x, shape=shape)
    for before, after in RESHAPES:
        x, start = Fed(before), "a = Neg(x) b = Reshape(a, shape)"
        for op, text in READERS.items():
            yield graph(f"{before}-as-{after}-{op}", 9, f"{start} {text}", x=x, shape=list(after), v=Fed(after))
    yield graph("depth-to-space-read", 9, "a = DepthToSpace <blocksize = 2> (x) y = Abs(a)", x=Fed((1, 4, 2, 3)))
    text = "a = Conv(x, w) b = Reshape(a, shape) y = Add(b, v)"
    yield graph("conv-view", 9, text, x=Fed((1, 2, 3, 5)), w=Fed((3, 2, 1, 1)), shape=[5, 9], v=Fed((5, 9)))
    for activation in ("Relu(a)", "Sigmoid(a)", "Clip <min = 0.0, max = 1.0> (a)", "Clip <min = 0.0> (a)"):
        text = f"a = Conv(x, w) y = {activation}"
        for outputs in ("y", "a y"):
            yield graph(f"conv-{activation}-{outputs}", 9, text, outputs, x=Fed((1, 2, 3, 3)), w=Fed((3, 2, 1, 1)))
    yield graph("conv-twice", 9, "y = Conv(x, w) z = Neg(w)", "y z", x=Fed((1, 3, 3, 3)), w=Fed((2, 3, 1, 1)))
    text = "a = Conv(x, w) b = Relu(a) y = Conv(b, v)"
    yield graph("conv-relu-conv", 9, text, x=Fed((1, 2, 3, 3)), w=Fed((2, 2, 1, 1)), v=Fed((2, 2, 1, 1)))
    text = "a = Conv(x, w) y = Conv(a, w)"
    yield graph("conv-shared-weights", 9, text, x=Fed((1, 3, 3, 3)), w=np.eye(3, dtype=np.float32)[..., None, None])


def integers() -> Iterator[Probe]:
    """The result leaves through a table of floats, for backends that cannot return integers."""
    table = np.arange(10, dtype=np.float32)
    for op, text in INTEGER_STEPS.items():
        yield graph(f"integer-{op}", 11, f"{text} y = Gather(table, j)", i=Fed((2, 3), "int64", 1, 3), table=table)
    text = "a = Add(i, big) j = Sub(a, big) y = Gather(table, j)"
    yield graph("integer-beyond-float", 9, text, i=Fed((6,), "int64", 1), big=2**30, table=table)
    text = "shape = Add(a, a) y = Reshape(x, shape)"
    yield graph("computed-shape", 9, text, x=Fed((8,)), a=[1, 2])
    yield graph("shape-of", 9, "shape = Shape(z) y = Reshape(x, shape)", x=Fed((6,)), z=X)
    yield graph("computed-repeats", 9, "r = Add(a, a) y = Tile(x, r)", x=X, a=[1, 2])
    yield graph("computed-bound", 10, "e = Add(a, a) y = Slice(x, a, e)", x=X, a=[1])
    yield graph("logic", 9, "a = Less(x, z) b = Greater(x, z) c = Not(b) y = And(a, c)", x=X, z=X)
    for name, to in (("int32", 6), ("bool", 9)):
        yield graph(f"float-through-{name}", 9, f"a = Cast <to = {to}> (x) y = Cast <to = 1> (a)", x=X)
    yield graph("mask", 9, "a = Less(x, z) b = Cast <to = 1> (a) y = Mul(b, x)", x=X, z=X)


def halves() -> Iterator[Probe]:
    """ONNX Runtime wraps most ops on float16 in casts of its own, and then tidies the casts up."""
    x = Fed((2, 3), "float16")
    steps = {"Abs": "Abs", "Softmax": "Softmax", "Transpose": "Transpose", "Cast": "Cast <to = 10>"}
    for names in product(steps, repeat=3):
        first, second, third = (steps[name] for name in names)
        yield graph(f"float16-{'-'.join(names)}", 13, f"a = {first}(x) b = {second}(a) y = {third}(b)", x=x)


def sizes() -> Iterator[Probe]:
    """A texture must be a rectangle of exactly that many elements, so prime numbers are the first to fail."""
    yield from (node("Neg", 9, Fed((size,))) for size in (4093, 8191, 8209, 16411, 2 * 16411, 65536))
    yield node("Softmax", 9, Fed((2, 9000)))
    yield node("Gather", 9, Fed((3000, 64)), Fed((7,), "int64", 0, 3000))
    yield node("Transpose", 9, Fed((301, 299)))


def probes() -> Iterator[Probe]:
    for family in (removed_nodes, views, integers, halves, sizes):
        yield from family()
