"""Runs a mixed-precision model as a GPU would, and prints its error and its share of heavy nodes in float16.

    python -m tools.bench.rounding ORIGINAL MIXED DATA_SET

ONNX Runtime on a CPU computes float16 in float32 and drops the casts between, which hides overflow. So every float16
tensor becomes a float32 one that is rounded after its node. This shares no code with onnxfit's own measurement.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from onnxfit.probe.cases import read_tensors
from onnxfit.probe.runner import Array

HEAVY = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "Attention")


def widen(tensor: TensorProto) -> None:
    if tensor.data_type == TensorProto.FLOAT16:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("f4"), tensor.name))


def rounded(source: str, result: str) -> list[onnx.NodeProto]:
    """The Identity keeps ONNX Runtime from merging the two casts."""
    return [
        helper.make_node("Cast", [source], [f"{result}/half"], to=TensorProto.FLOAT16),
        helper.make_node("Identity", [f"{result}/half"], [f"{result}/kept"]),
        helper.make_node("Cast", [f"{result}/kept"], [result], to=TensorProto.FLOAT),
    ]


def emulate(model: onnx.ModelProto) -> tuple[onnx.ModelProto, float]:
    """For a model without subgraphs. Inference is strict, since a tensor without a type would go unrounded."""
    del model.graph.value_info[:]
    model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    graph, halves = model.graph, set()
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
            halves.add(value.name)
    share = float(np.mean([node.output[0] in halves for node in graph.node if node.op_type in HEAVY]))
    for tensor in graph.initializer:
        widen(tensor)
    nodes = []
    for node in graph.node:
        for attribute in node.attribute:
            widen(attribute.t)
            if attribute.name in ("to", "dtype") and attribute.i == TensorProto.FLOAT16:
                attribute.i = TensorProto.FLOAT
        nodes.append(node)
        for i, name in enumerate(node.output):
            if name in halves:
                node.output[i] = f"{name}/exact"
                nodes += rounded(node.output[i], name)
    graph.ClearField("node")
    graph.node.extend(nodes)
    return model, share


def first_output(model: onnx.ModelProto, inputs: list[Array]) -> Array:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feed = {value.name: array for value, array in zip(session.get_inputs(), inputs, strict=True)}
    return np.asarray(session.run(None, feed)[0], np.float64)


def judge(original: Path, mixed: Path, data: Path) -> str:
    """Two cells of a table."""
    inputs = read_tensors(data, "input")
    try:
        emulated, share = emulate(onnx.load(mixed))
    except onnx.shape_inference.InferenceError:
        return "an invalid model | "
    expected = first_output(onnx.load(original), inputs)
    error = np.linalg.norm(first_output(emulated, inputs) - expected) / np.linalg.norm(expected)
    return f"{error:.2g} | {share:.0%}"


if __name__ == "__main__":
    print(judge(*map(Path, sys.argv[1:])))
