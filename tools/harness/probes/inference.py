"""What a loader infers, and what it hands out: dynamic sizes, and outputs that are no tensors."""

from collections.abc import Iterator
from typing import Any

from onnxfit.probe.families import indexing
from onnxfit.probe.families.words import Fed, Probe, Stored, dynamic, graph

# Each makes `a` from x[N, 1, M], at the opsets given, and `a` has the rank given.
STEPS = {
    "a = Squeeze(x)": (2, (9, 11, 13, 21)),
    "a = Squeeze <axes = [1]> (x)": (2, (9, 11)),
    "b = ReduceSum(x) a = Squeeze(b)": (0, (9, 11, 13)),
    "a = Flatten(x)": (2, (9, 13)),
    "s = Shape(x) a = Reshape(x, s)": (3, (9, 13, 14)),
    "s = Shape(x) a = Expand(x, s)": (3, (9, 13)),
    "s = Shape(x) a = ConstantOfShape(s)": (3, (9, 20)),
    "a = Reshape(x, pairs)": (2, (9, 14)),
    "a = Reshape <allowzero = 1> (x, pairs)": (2, (14, 19)),
    "a = ReduceMax <keepdims = 0> (x)": (0, (9, 13, 18)),
    "a = ReduceSum <keepdims = 0> (x, last)": (2, (13,)),
    "a = NonZero(x)": (2, (9, 13)),
    "a = Unique(x)": (1, (11,)),
    "a, b = Split <axis = 2> (x)": (3, (9, 11, 13)),
    "a, b = Split <axis = 2, num_outputs = 2> (x)": (3, (18,)),
    "a, b = TopK(x, one)": (3, (10, 11)),
    "a = Slice(x, one, last, last)": (3, (10, 13)),
    "a = MatMul(x, w)": (2, (9, 13)),
    'a = Einsum <equation = "...i,i->..."> (x, w)': (2, (12,)),
    "a = MaxPool <kernel_shape = [2]> (x)": (3, (9, 12)),
}


def ranks() -> Iterator[Probe]:
    """A rank that is inferred wrongly shows in a later node that depends on it."""
    constants: dict[str, Any] = {"pairs": [-1, 2], "last": [-1], "one": [1], "w": Stored((4,))}
    for step, (rank, opsets) in STEPS.items():
        reader = f"y = Transpose <perm = {list(range(rank))[::-1]}> (a)" if rank else "y = Neg(a)"
        used = {name: value for name, value in constants.items() if name in step.rpartition("(")[2]}
        for opset in opsets:
            yield dynamic(graph(f"{step}-{opset}", opset, f"{step} {reader}", x=Fed((3, 1, 4)), **used))


def containers() -> Iterator[Probe]:
    x = Fed((2, 3))
    yield graph("sequence-output", 11, "y = SplitToSequence(x)", x=x)
    yield graph("sequence-inside", 11, "s = SplitToSequence(x) y = ConcatFromSequence <axis = 1> (s)", x=x)
    for labels in ("classlabels_int64s = [0, 1, 2]", 'classlabels_strings = ["a", "b", "c"]'):
        yield graph(f"zip-map-{labels}", 11, f"a = Softmax(x) y = ai.onnx.ml.ZipMap <{labels}> (a)", x=x)


def probes() -> Iterator[Probe]:
    others = (probe for probe in indexing.each_op(Fed((2, 1, 3))) if probe.model.graph.node[0].op_type != "Reshape")
    yield from map(dynamic, others)
    yield from ranks()
    yield from containers()
