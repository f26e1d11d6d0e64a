"""What `check` lets pass and `convert` still rewrites, and INT8 that must survive a conversion."""

import onnx
import pytest
from cases import codes

RELU = "(float[2] x) => (float[2] y) { y = Relu(x) }"
TO_BOOL = "(int64[2] x) => (bool[2] y) { y = Cast<to=9>(x) }"
QUANTIZED_CONV = """(float[1,1,4,4] x) => (float[1,2,4,4] y)
<int8[2,1,1,1] q = {-7, 100}, int32[2] steps = {300, -5}, float scale = {0.25}, int8 zero = {0}, int32 none = {0}> {
  levels = QuantizeLinear(x, scale, zero)
  image = DequantizeLinear(levels, scale, zero)
  w = DequantizeLinear(q, scale, zero)
  bias = DequantizeLinear(steps, scale, none)
  y = Conv(image, w, bias)
}"""


@pytest.mark.parametrize(("graph", "opset", "code"), [(RELU, 17, "opset"), (TO_BOOL, 13, "cast-to-bool")])
def test_what_is_undocumented_warns_and_is_converted_away(onnxfit, graph, opset, code):
    model = onnxfit.model(graph, opset=opset)
    checked = onnxfit.entry("check", model, "-t", "tensorrt-8.2")
    assert (checked["status"], codes(checked["warnings"])) == ("fits", [code])

    converted = onnxfit.entry("convert", model, "-t", "tensorrt-8.2")
    assert converted["after"]["opset"] == 13
    assert not onnxfit.entry("check", converted["output"], "-t", "tensorrt-8.2")["warnings"]


def test_what_is_undocumented_stays_if_no_rule_removes_it(onnxfit):
    target = "extends = 'opset-13'\n[[limit]]\nid = 'doubt'\nkind = 'avoided'\nwhen = 'true'\nmessage = 'No.'"
    onnxfit.write("t.toml", target)
    entry = onnxfit.entry("convert", onnxfit.model(RELU, opset=13), "-t", "t.toml")
    assert (entry["status"], codes(entry["warnings"])) == ("fits", ["doubt"])


@pytest.mark.parametrize(("target", "weights"), [("8.0", "QuantizeLinear"), ("8.2", "QuantizeLinear"), ("8.6", None)])
def test_a_quantized_conv_keeps_its_int8(onnxfit, target, weights):
    entry = onnxfit.entry("convert", onnxfit.model(QUANTIZED_CONV, opset=13), "-t", f"tensorrt-{target}")

    nodes = onnx.load_from_string(onnxfit.read(entry["output"])).graph.node
    producer = {node.output[0]: node for node in nodes}
    image, kernel, bias = map(producer.get, producer["y"].input)
    assert (image.op_type, kernel.op_type, bias) == ("DequantizeLinear", "DequantizeLinear", None)
    assert getattr(producer.get(kernel.input[0]), "op_type", None) == weights
    assert "quantization-lost" not in codes(entry["warnings"])
