"""Writes one benchmark model: python -m tools.bench.models KIND SIZE FOLDER.

Each has nodes that TensorRT refuses, so that converting it is real work.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx.numpy_helper import from_array

ROWS = 4
NARROW, WIDE = 4, 2048  # A wide layer has 16 MiB of weights.
MOST_MIB_INSIDE = 2000
UNARY = (
    "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor HardSigmoid Identity LeakyRelu Log Reciprocal "
    "Relu Selu Sigmoid Sin Sinh Softplus Softsign Sqrt Tan Tanh ThresholdedRelu"
)
BINARY = "Add Div Max Mean Min Mul Pow Sub Sum"
REDUCING = "ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare"


def floats(name: str, width: int = NARROW, rows: int = ROWS) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, width])


def indices(name: str, *shape: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.INT64, [ROWS, *shape])


def one_hot(ids: str, output: str, name: str = "") -> onnx.NodeProto:
    return make_node("OneHot", [ids, "depth", "off_on"], [output], name)


def model_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    depth: int = NARROW,
) -> onnx.ModelProto:
    constants = [from_array(np.array(depth, np.int64), "depth"), from_array(np.array([0, 1], np.float32), "off_on")]
    graph = helper.make_graph(nodes, "benchmark", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7)


def perceptron(layers: int, width: int, refused_every: int, data_file: Path | None = None) -> onnx.ModelProto:
    """MatMul and Tanh, again and again. Now and then a one-hot row is added, and the rows are shuffled."""
    nodes = []
    last = "x"
    for i in range(layers):
        nodes.append(make_node("MatMul", [last, f"w{i}"], [f"m{i}"], f"layer{i}/matmul"))
        nodes.append(make_node("Tanh", [f"m{i}"], [last := f"t{i}"], f"layer{i}/tanh"))
        if i % refused_every == 0:
            nodes.append(one_hot("ids", f"h{i}", f"layer{i}/onehot"))
            nodes.append(make_node("Add", [last, f"h{i}"], [f"a{i}"], f"layer{i}/add"))
            nodes.append(make_node("GatherND", [f"a{i}", "rows"], [last := f"g{i}"], f"layer{i}/gather"))
    model = model_of(nodes, [floats("x", width), indices("ids"), indices("rows", 1)], [floats(last, width)], width)
    weight = (np.random.default_rng(0).standard_normal((width, width)) / width**0.5).astype(np.float32)
    for i in range(layers):
        tensor = from_array(np.roll(weight, i), f"w{i}")
        if data_file:
            tensor = moved_to(data_file, tensor)
        model.graph.initializer.append(tensor)
    return model


def moved_to(data_file: Path, tensor: onnx.TensorProto) -> onnx.TensorProto:
    with data_file.open("ab") as file:
        place = {"location": data_file.name, "offset": file.tell(), "length": file.write(tensor.raw_data)}
    moved = TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
    moved.data_location = TensorProto.EXTERNAL
    for key, value in place.items():
        moved.external_data.add(key=key, value=str(value))
    return moved


def weights(mib: int, folder: Path) -> onnx.ModelProto:
    return perceptron(mib // 16, WIDE, 8, folder / "model.data" if mib > MOST_MIB_INSIDE else None)


def nodes(count: int, _: Path) -> onnx.ModelProto:
    return perceptron(count * 435 // 1000, NARROW, 10)  # A layer has 2.3 nodes on average.


def varied(count: int, _: Path) -> onnx.ModelProto:
    """Blocks of more than 60 op types, in a random order, at sizes that change from block to block."""
    random = np.random.default_rng(0)
    made: list[onnx.NodeProto] = []
    stored: list[onnx.TensorProto] = []

    def node(op: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else f"c{len(made)}_{i}" for i, each in enumerate(inputs)]
        stored.extend(
            from_array(each, name) for each, name in zip(inputs, names, strict=True) if not isinstance(each, str)
        )
        made.append(make_node(op, names, [f"v{len(made)}"], f"block/{op}_{len(made)}", **attributes))
        return str(made[-1].output[0])

    def ints(*numbers: int) -> np.ndarray:
        return np.array(numbers, np.int64)

    last = "x"
    while len(made) < count:
        rows, columns = (int(size) for size in random.integers(2, 65, 2))
        x = node("Resize", last, np.zeros(0, np.float32), np.zeros(0, np.float32), ints(1, 2, rows, columns))
        for op in random.choice(UNARY.split(), 6):
            x = node(op, x)
        for op in random.choice(BINARY.split(), 3):
            x = node(op, x, random.random(columns, np.float32))
        x = node("Sub", x, node(random.choice(REDUCING.split()), x, axes=[int(random.integers(2, 4))]))
        x = node("Where", node("Not", node(random.choice(["Less", "Greater"]), x, node("Neg", x))), x, node("Abs", x))
        match random.integers(5):
            case 0:
                x = node("Conv", x, random.random((2, 2, 3, 3), np.float32), pads=[1] * 4)
                x = node(random.choice(["MaxPool", "AveragePool"]), x, kernel_shape=[2, 2])
            case 1:
                x = node("MatMul", node("Transpose", x, perm=[0, 1, 3, 2]), random.random((rows, 3), np.float32))
                x = node("InstanceNormalization", x, *random.random((2, 2), np.float32))
            case 2:
                x = node("Concat", x, node("Slice", x, ints(1), ints(rows), ints(2)), axis=2)
                x = node("Gather", node("Pad", x, ints(0, 0, 1, 1, 0, 0, 1, 1)), ints(1, 0), axis=1)
            case 3:
                x = node("Reshape", node("Softmax", node("Flatten", x, axis=3)), node("Shape", x))
                x = node("Squeeze", node("Unsqueeze", x, axes=[0]), axes=[0])
            case _:
                hot = node("OneHot", node("ArgMax", x, axis=3, keepdims=0), np.array(columns, np.int64), "off_on")
                x = node("Tile", node("Mul", x, hot), ints(1, 1, 2, 1))
        last = x
    x_info = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 2, 8, 8])
    model = model_of(made, [x_info], [helper.make_tensor_value_info(last, TensorProto.FLOAT, [1, 2, None, None])])
    model.graph.initializer.extend(stored)
    return model


def width(branches: int, _: Path) -> onnx.ModelProto:
    """Branches that each have an input and an output of their own, share one tensor, and meet in one node."""
    numbers = range(branches)
    made = [one_hot(f"ids{i}", f"h{i}") for i in numbers]
    made += [make_node("Add", ["x", f"h{i}"], [f"y{i}"]) for i in numbers]
    made.append(make_node("Concat", [f"h{i}" for i in numbers], ["all"], axis=0))
    inputs = [floats("x"), *(indices(f"ids{i}") for i in numbers)]
    return model_of(made, inputs, [floats("all", rows=ROWS * branches), *(floats(f"y{i}") for i in numbers)])


def subgraphs(count: int, _: Path) -> onnx.ModelProto:
    """A chain of If nodes, with a refused node in each branch."""

    def branch(op: str, i: int) -> onnx.GraphProto:
        body = [one_hot("ids", f"{op}_h{i}"), make_node(op, [f"x{i}", f"{op}_h{i}"], [f"{op}{i}"])]
        return helper.make_graph(body, f"{op}{i}", [], [floats(f"{op}{i}")])

    steps = count // 2
    made = [
        make_node("If", ["flag"], [f"x{i + 1}"], then_branch=branch("Add", i), else_branch=branch("Sub", i))
        for i in range(steps)
    ]
    flag = helper.make_tensor_value_info("flag", TensorProto.BOOL, [])
    return model_of(made, [floats("x0"), indices("ids"), flag], [floats(f"x{steps}")])


def blockers(count: int, _: Path) -> onnx.ModelProto:
    """A chain in which every other node is a custom op, which nothing can rewrite."""
    made = []
    for i in range(count):
        made.append(make_node(f"Custom{i % 50}", [f"x{i}"], [f"c{i}"], domain="example"))
        made.append(make_node("Tanh", [f"c{i}"], [f"x{i + 1}"]))
    model = model_of(made, [floats("x0")], [floats(f"x{count}")])
    model.graph.value_info.extend(floats(f"c{i}") for i in range(count))
    model.opset_import.add(domain="example", version=1)
    return model


KINDS: dict[str, Callable[[int, Path], onnx.ModelProto]] = {
    make.__name__: make for make in (weights, nodes, varied, width, subgraphs, blockers)
}

if __name__ == "__main__":
    kind, size, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(KINDS[kind](size, folder), folder / "model.onnx")
