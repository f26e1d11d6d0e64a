"""--value. Expected numbers come from running the original on ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from cases import codes, step

TARGET = ("-t", "tensorrt-8.6")
# Both branches use the name `t`, and so does a node after the If.
RATES = """(float[b, 6] x, int64 rate) => (float[b, 6] y) <int64 high = {16000}, float two = {2}> {
  is_high = Equal(rate, high)
  scale = Cast<to = 1>(rate)
  z = If<then_branch = a () => (float[b, 6] r) { t = Mul(x, two) r = Neg(t) },
         else_branch = b () => (float[b, 6] r) { t = Sin(x) r = Add(t, scale) }>(is_high)
  t = Abs(z)
  y = Add(x, t)
}"""
STRETCH = """(float[1, 1, 4] x, float[3] scales) => (float[1, 1, n] y) {
  y = Resize<mode = "nearest", nearest_mode = "floor", coordinate_transformation_mode = "asymmetric">(x, , scales)
}"""
X = np.linspace(-3, 3, 12, dtype="float32").reshape(2, 6)


def run(onnxfit, name, **inputs):
    return onnxruntime.InferenceSession(onnxfit.read(name)).run(None, inputs)


def graph_of(onnxfit, name="out.onnx"):
    model = onnx.load_from_string(onnxfit.read(name))
    onnx.checker.check_model(model, full_check=True)
    return model.graph


@pytest.mark.parametrize(("rate", "ops"), [(16000, "Mul Neg Abs Add"), (8000, "Sin Add Abs Add")])
def test_the_input_goes_and_so_does_the_if_that_it_decides(onnxfit, rate, ops):
    model = onnxfit.model(RATES, opset=13)
    entry = onnxfit.entry("convert", model, "-t", "opset-13", "--value", f"rate={rate}", "-o", "out.onnx")
    assert [(note["code"], note["tensor"]) for note in entry["interface_changes"]] == [("fixed-value", "rate")]
    assert entry["verification"]["status"] == "passed"
    graph = graph_of(onnxfit)
    assert [value.name for value in graph.input] == ["x"]
    assert [node.op_type for node in graph.node] == ops.split()
    np.testing.assert_array_equal(run(onnxfit, "out.onnx", x=X), run(onnxfit, model, x=X, rate=np.array(rate)))


def test_verify_holds_the_original_to_the_value(onnxfit):
    model = onnxfit.model(RATES, opset=13)
    onnxfit("convert", model, *TARGET, "--value", "rate=16000", "-o", "out.onnx")
    onnxfit("verify", model, "out.onnx", "--value", "rate=16000", "--require-verified")
    onnxfit("verify", model, "out.onnx", "--value", "rate=8000", code=3)


@pytest.mark.parametrize(
    ("declared", "spelling", "expected"),
    [
        ("float[2, 2]", "1.5", np.full((2, 2), 1.5, "float32")),
        ("float[2, 2]", "1,-2,inf,1e-3", np.array([[1, -2], [np.inf, 1e-3]], "float32")),
        ("float16[n]", "0.1, 2, 3", np.array([0.1, 2, 3], "float16")),
        ("int32[n, 2]", "1,2,3,4", np.array([[1, 2], [3, 4]], "int32")),
        ("int64", "9007199254740993", np.array(2**53 + 1)),
        ("uint64[1]", "18446744073709551615", np.array([2**64 - 1], "uint64")),
        ("bool[2]", "true,0", np.array([True, False])),
        ("string[2]", "a,b", np.array(["a", "b"], object)),
        ("float[n, m]", "@v.npy", np.arange(6, dtype="float32").reshape(2, 3)),
    ],
)
def test_spellings(onnxfit, declared, spelling, expected):
    np.save(onnxfit.folder / "v.npy", np.arange(6).reshape(2, 3))
    model = onnxfit.model(f"(float[1] x, {declared} v) => (float[1] y, {declared} w) {{ y = Neg(x) w = Identity(v) }}")
    onnxfit("convert", model, "-t", "opset-11", "--value", f"v={spelling}", "-o", "out.onnx")
    graph_of(onnxfit)
    np.testing.assert_array_equal(run(onnxfit, "out.onnx", x=X[0, :1])[1], expected, strict=True)


@pytest.mark.parametrize(
    ("declared", "value", "words"),
    [
        ("int8[1]", "v=300", "int8, cannot hold 300"),
        ("uint64[1]", "v=-1", "cannot hold -1"),
        ("int64[1]", "v=0.5", "cannot hold 0.5"),
        ("bool[1]", "v=2", "cannot hold 2"),
        ("float16[1]", "v=1e6", "cannot hold"),
        ("float[3]", "v=1,2", "2 numbers cannot fill"),
        ("float[3]", "v=1,,2", "is not a number"),
        ("float[n, m]", "v=1,2", "fix them with --shape"),
        ("float[3]", "v=@v.npy", "holds sizes [2]"),
        ("float[3]", "v=@none.npy", "none.npy"),
        ("float[3]", "v", "expected NAME="),
        ("float[3]", "vv=1", "did you mean 'v'"),
    ],
)
def test_a_value_that_does_not_suit_is_wrong_usage(onnxfit, declared, value, words):
    np.save(onnxfit.folder / "v.npy", np.zeros(2, "float32"))
    model = onnxfit.model(f"({declared} v) => ({declared} w) {{ w = Identity(v) }}")
    assert words in onnxfit("convert", model, *TARGET, "--value", value, code=2).stderr


def test_sizes_of_one_name_are_not_taken_for_equal_in_what_is_folded(onnxfit):
    graph = """(float[n] a, float[n] b, int64[1] k) => (int64[1] y) {
      p = Shape(a) q = Shape(b) longer = Add(p, k) y = Sub(longer, q)
    }"""
    onnxfit("convert", onnxfit.model(graph), "-t", "opset-11", "--value", "k=1", "-o", "out.onnx")
    assert run(onnxfit, "out.onnx", a=X[0], b=X[0, :2]) == [[5]]


def test_the_report_gives_the_option_where_it_is_all_that_is_needed(onnxfit):
    model = onnxfit.model(STRETCH, opset=13)
    advice = step(onnxfit.entry("check", model, "-t", "tensorrt-8.2", code=1), "options")
    assert advice["command"].endswith("--value scales=1,1,1")
    onnxfit.paste(advice["command"])
    fixable = onnxfit.entry("check", model, "-t", "tensorrt-8.2", "--value", "scales=1,1,2", code=1)
    assert fixable["status"] == "fixable"

    np.savez(onnxfit.folder / "set.npz", x=X[:1, None, :4], scales=np.array([1, 1, 2.1], "float32"))
    entry = onnxfit.entry("convert", model, "-t", "tensorrt-8.2", "--data", "set.npz", code=1)
    assert "--value scales=1,1,2.1 " in step(entry, "options")["command"]


def test_the_advised_value_is_one_that_the_model_tests_for(onnxfit):
    onnxfit.write("flat.toml", 'extends = "opset-13"\nremove_ops = ["If"]')
    entry = onnxfit.entry("check", onnxfit.model(RATES, opset=13), "-t", "flat.toml", code=1)
    assert step(entry, "options")["command"].endswith("--value rate=16000")


def test_data_may_lack_the_input_and_is_skipped_if_it_has_another_value(onnxfit):
    (onnxfit.folder / "data").mkdir()
    for name, more in {"lacks": {}, "same": {"rate": 16000}, "other": {"rate": 8000}}.items():
        np.savez(onnxfit.folder / "data" / name, x=X[:, ::-1], y=(X + abs(2 * X))[:, ::-1], **more)
    entry = onnxfit.entry("convert", onnxfit.model(RATES, opset=13), *TARGET, "--value", "rate=16000", "--data", "data")
    assert codes(entry["warnings"]) == ["data-skipped"] and "other.npz" in entry["warnings"][0]["message"]
    assert "2 data sets match" in entry["verification"]["message"]
    assert "--optShapes=x:2x6" in step(entry, "trtexec")["command"]


def test_a_manifest_finds_the_file_beside_itself(onnxfit):
    onnxfit.model(RATES, "zoo/m.onnx", opset=13)
    np.save(onnxfit.folder / "zoo/rate.npy", np.array(16000))
    onnxfit.write(
        "zoo/zoo.toml", 'format = 1\ntarget = "opset-13"\n[[model]]\npath = "m.onnx"\nvalue = "rate=@rate.npy"'
    )
    onnxfit("convert", "--manifest", "zoo/zoo.toml", "-o", "out")
    assert [node.op_type for node in graph_of(onnxfit, "out/opset-13/m.onnx").node] == ["Mul", "Neg", "Abs", "Add"]


def test_split_does_without_the_input_too(onnxfit):
    model = onnxfit.model(RATES, opset=13)
    options = ("--value", "rate=8000", "-o", "parts", "--report", "cut.dot", "--require-verified")
    onnxfit.write("small.toml", 'opsets = "13"\nops = ["Sin", "Abs"]')
    onnxfit("split", model, "-t", "small.toml", *options)
    assert json.loads(onnxfit.read("parts/split.json"))["inputs"] == ["x"]


@pytest.mark.parametrize("on", [True, False])
def test_it_reaches_into_loops_and_through_branches_that_give_constants(onnxfit, on):
    graph = """(float[2, 6] x, int64 n, bool on) => (float[2, 6] y, float[2, 6] u, float k) <bool yes = {1}> {
      y = Loop<body = step (int64 i, bool go, float[2, 6] h) => (bool more, float[2, 6] next) {
        more = Identity(go)
        next = If<then_branch = a () => (float[2, 6] p) { p = Add(h, x) },
                  else_branch = b () => (float[2, 6] q) { q = Identity(h) }>(on)
      }>(n, yes, x)
      u, k = If<then_branch = c () => (float[2, 6] r, float s) { r = Neg(y) s = Constant<value = float {4}>() },
                else_branch = d () => (float[2, 6] v, float w) { v = Identity(x) w = Cast<to = 1>(on) }>(on)
    }"""
    model = onnxfit.model(graph, opset=13)
    onnxfit("convert", model, "-t", "opset-13", "--value", f"on={int(on)}", "-o", "out.onnx", "--require-verified")
    assert 'op_type: "If"' not in str(graph_of(onnxfit))
    inputs = {"x": X, "n": np.array(3)}
    np.testing.assert_equal(run(onnxfit, "out.onnx", **inputs), run(onnxfit, model, **inputs, on=np.array(on)))
