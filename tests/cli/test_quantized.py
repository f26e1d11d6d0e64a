"""What the report says when INT8 is kept, lost, or given up on request."""

import numpy as np
import onnx
import pytest
from cases import codes


def network(first, second):
    """Two QLinearConv layers, whose inputs have these zero points."""
    return f"""(float[1,1,4,4] x) => (float[1,1,4,4] y)
    <uint8[1,1,1,1] w = {{240}}, float s = {{0.02}}, float ws = {{0.007}}, uint8 half = {{128}},
     uint8 first = {{{first}}}, uint8 second = {{{second}}}> {{
      q = QuantizeLinear(x, s, first)
      hidden = QLinearConv(q, s, first, w, ws, half, s, second)
      result = QLinearConv(hidden, s, second, w, ws, half, s, half)
      y = DequantizeLinear(result, s, half)
    }}"""


DYNAMIC = """(float[4,2] x) => (float[4,1] y) <uint8[2,1] w = {200, 30}, float step = {0.01}> {
  q, scale, zero = DynamicQuantizeLinear(x)
  sums = MatMulInteger(q, w, zero)
  floats = Cast<to=1>(sums)
  scales = Mul(scale, step)
  y = Mul(floats, scales)
}"""


def ops(onnxfit, entry):
    return [node.op_type for node in onnx.load_from_string(onnxfit.read(entry["output"])).graph.node]


@pytest.mark.parametrize(
    ("zero_points", "kept", "verdict"),
    [((128, 128), 2, None), ((128, 3), 1, ", but INT8 was lost in 1 of 2 layers"), ((7, 3), 0, ", but INT8 was lost;")],
)
def test_the_first_line_says_whether_int8_was_lost(onnxfit, zero_points, kept, verdict):
    arguments = ("convert", onnxfit.model(network(*zero_points), opset=13), "-t", "tensorrt-8.2")
    entry = onnxfit.entry(*arguments)
    assert (entry["before"]["quantized_layers"], entry["after"]["quantized_layers"]) == (2, kept)
    assert entry["verification"]["status"] == "passed"
    assert codes(entry["warnings"]).count("quantization-lost") == (kept < 2)
    assert ("requantize" in codes(entry["next_steps"])) == (kept < 2)
    first_line = onnxfit(*arguments).stdout.splitlines()[0]
    assert verdict in first_line if verdict else "INT8" not in first_line


def test_a_target_without_int8_is_not_advised_to_quantize_again(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.model(network(128, 128), opset=13), "-t", "opset-9")
    assert codes(entry["next_steps"]) == ["float-original"]


@pytest.mark.parametrize("target", ["tensorrt-8.2", "onnxruntime-1.10"])
def test_dequantize_gives_the_float_model(onnxfit, target):
    entry = onnxfit.entry("convert", onnxfit.model(network(128, 128), opset=13), "-t", target, "--dequantize")
    assert set(ops(onnxfit, entry)) == {"Clip", "Conv"}
    assert "quantization-lost" not in codes(entry["warnings"])
    assert entry["verification"]["status"] == "passed"


def test_a_dynamic_matrix_product_is_rounded_unless_dequantize_is_given(onnxfit):
    arguments = ("convert", onnxfit.model(DYNAMIC, opset=13), "-t", "tensorrt-8.2")
    entry = onnxfit.entry(*arguments)
    assert "Round" in ops(onnxfit, entry)
    assert not entry["assumptions"]
    assert ops(onnxfit, onnxfit.entry(*arguments, "--dequantize")) == ["MatMul"]


def test_exact_keeps_the_rounding(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.model(network(7, 3), opset=13), "-t", "tensorrt-8.2", "--exact")
    assert "Round" in ops(onnxfit, entry)


@pytest.mark.parametrize(("offset", "code"), [(0, 0), (0.02, 3)])
def test_expected_outputs_are_those_of_the_quantized_model(onnxfit, offset, code):
    graph = """(float[3] x) => (float[3] y) <float s = {0.02}, uint8 z = {7}> {
      q = QuantizeLinear(x, s, z)
      y = DequantizeLinear(q, s, z)
    }"""
    x, y = np.float32([0.509, -1, 0.033]), np.float32([0.5, -0.14, 0.04])
    np.savez(onnxfit.folder / "set.npz", x=x, y=y + np.float32(offset))
    onnxfit(
        "convert", onnxfit.model(graph, opset=13), "-t", "tensorrt-8.2", "--dequantize", "--data", "set.npz", code=code
    )
