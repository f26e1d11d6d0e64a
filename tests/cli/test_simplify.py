"""--simplify, and what is cleared away without it."""

import onnx
import pytest
from cases import FITS, codes, step

LITTERED = """(float[batch, 4] x) => (float[batch, 4] y) <float one = {1}> {
  same = Mul(x, one)
  y = Relu(same)
}"""
VIEW = """(float[batch, 6] x) => (float[batch, 2, 3] y) <int64[1] first = {0}, int64[2] rest = {2, 3}> {
  shape = Shape(x)
  rows = Gather(shape, first)
  sizes = Concat<axis = 0>(rows, rest)
  a = Reshape(x, sizes)
  b = Neg(a)
  y = Neg(b)
}"""
NORM = """(float[batch, 4] x) => (float[batch, 4] y) <float e = {1e-5}> {
  mean = ReduceMean<axes = [-1]>(x)
  d = Sub(x, mean)
  squares = Mul(d, d)
  variance = ReduceMean<axes = [-1]>(squares)
  safe = Add(variance, e)
  deviation = Sqrt(safe)
  y = Div(d, deviation)
}"""


def ops(onnxfit, name="out.onnx"):
    return [node.op_type for node in onnx.load_from_string(onnxfit.read(name)).graph.node]


def convert(onnxfit, graph, *options):
    return onnxfit.entry("convert", onnxfit.model(graph, opset=13), "-t", "tensorrt-8.6", "-o", "out.onnx", *options)


def test_a_model_that_fits_is_simplified_only_on_request(onnxfit):
    assert not convert(onnxfit, LITTERED)["rewrites"] and onnxfit.read("out.onnx") == onnxfit.read("model.onnx")
    entry = convert(onnxfit, LITTERED, "--simplify")
    assert ops(onnxfit) == ["Relu"] and entry["verification"]["status"] == "passed"
    assert [rewrite["rule"] for rewrite in entry["rewrites"]] == ["drop-no-op"]


def test_a_simple_model_is_copied(onnxfit):
    convert(onnxfit, FITS, "--simplify")
    assert onnxfit.read("out.onnx") == onnxfit.read("model.onnx")


def test_a_rule_can_be_done_without(onnxfit):
    convert(onnxfit, LITTERED, "--simplify", "--disable-rule", "drop-no-op")
    assert ops(onnxfit) == ["Mul", "Relu"]


def test_fixed_sizes_leave_no_arithmetic_and_the_rest_as_it_was(onnxfit):
    convert(onnxfit, VIEW, "--dim", "batch=5")
    assert ops(onnxfit) == ["Reshape", "Neg", "Neg"]


@pytest.mark.parametrize(("options", "opset", "nodes"), [([], 17, 1), (["--opset", "13"], 13, 7)])
def test_the_opset_rises_for_an_op_unless_one_is_given(onnxfit, options, opset, nodes):
    convert(onnxfit, NORM, "--simplify", *options)
    assert onnx.load_from_string(onnxfit.read("out.onnx")).opset_import[0].version == opset
    assert len(ops(onnxfit)) == nodes


def test_a_denied_op_is_not_raised(onnxfit):
    convert(onnxfit, NORM, "--simplify", "--deny-op", "LayerNormalization")
    assert "Sqrt" in ops(onnxfit)


def test_a_spelled_out_norm_gets_a_warning_and_a_command_that_removes_it(onnxfit):
    entry = onnxfit.entry("check", onnxfit.model(NORM, opset=13), "-t", "tensorrt-8.6")
    assert "unsafe-in-fp16" in codes(entry["warnings"])
    onnxfit.paste(step(entry, "simplify")["command"] + " -o out.onnx")
    assert ops(onnxfit) == ["LayerNormalization"]
    assert not onnxfit.entry("check", "out.onnx", "-t", "tensorrt-8.6")["warnings"]


def test_a_manifest_asks_for_it_by_model(onnxfit):
    for name in ("a.onnx", "b.onnx"):
        onnxfit.model(LITTERED, name)
    text = 'format = 1\ntarget = "opset-11"\noutput = "out"\n'
    text += '[[model]]\npath = "a.onnx"\nsimplify = true\n[[model]]\npath = "b.onnx"\n'
    entries = onnxfit.report("convert", "--manifest", onnxfit.write("zoo.toml", text))["models"]
    assert [ops(onnxfit, entry["output"]) for entry in entries] == [["Relu"], ["Mul", "Relu"]]


@pytest.mark.parametrize("case", ["bert-classifier-torch16", "bert-keras-tf2onnx18", "net-yolo-torch2"])
def test_an_export_gets_shorter_keeps_its_numbers_and_is_then_left_alone(onnxfit, case):
    options = ("-t", "tensorrt-8.6", "--simplify", "--require-verified")
    entry = onnxfit.entry("convert", onnxfit.export(case), *options, "-o", "once.onnx")
    assert entry["after"]["nodes"] < entry["before"]["nodes"]
    onnxfit("convert", "once.onnx", *options, "-o", "twice.onnx")
    assert onnxfit.read("once.onnx") == onnxfit.read("twice.onnx")
