"""Files that ONNX Runtime runs although ONNX forbids them. It says what each means."""

import numpy as np
import onnx
import onnxruntime
import pytest
from cases import codes
from onnx import helper, numpy_helper

GRAPH = "(float[2, 4] x) => (float[2, 4] y) <float[4] w = {1, 2, 3, 4}> { h = HardSwish(x) y = Add(h, w) }"
X = {"x": np.linspace(-4, 4, 8, dtype=np.float32).reshape(2, 4)}


def tensor(name, values):
    return numpy_helper.from_array(np.array(values, np.float32), name)


def run(path, inputs=X):
    return onnxruntime.InferenceSession(path).run(None, inputs)[0]


def stores(*tensors):
    return lambda model: model.graph.initializer.extend(tensors)


def starts_with(name, **value):
    return lambda model: model.graph.node.insert(0, helper.make_node("Constant", [], [name], **value))


def sparse_weights(model):
    del model.graph.initializer[:]
    indices = numpy_helper.from_array(np.array([2], np.int64))
    starts_with("w", sparse_value=helper.make_sparse_tensor(tensor("w", [3]), indices, [4]))(model)


def repeats_a_key(model):
    for key, value in [("k", "first"), ("k.1", "other"), ("k", "last"), ("k", "last")]:
        model.metadata_props.add(key=key, value=value)


EDITS = {
    "no graph name": (lambda model: model.graph.ClearField("name"), []),
    "repeated key": (repeats_a_key, []),
    "same initializer twice": (stores(tensor("w", [1, 2, 3, 4])), []),
    "two initializers": (stores(tensor("w", [5, 6, 7, 8])), ["repeated-initializer"]),
    "constant and initializer": (starts_with("w", value=tensor("", [5, 6, 7, 8])), ["repeated-initializer"]),
    "listed twice": (lambda model: model.graph.input.extend([helper.make_tensor_value_info("w", 1, [4])] * 2), []),
    "empty initializer": (stores(onnx.TensorProto(name="roi", data_type=1)), []),
    "nameless initializer": (stores(tensor("", [1])), []),
    "empty constant": (starts_with("roi", value=onnx.TensorProto(data_type=1)), []),
    "sparse constant": (sparse_weights, []),
}


@pytest.mark.parametrize("name", EDITS)
def test_convert_writes_a_valid_model_that_means_the_same(onnxfit, name):
    edit, warnings = EDITS[name]
    path = onnxfit.model(GRAPH, opset=14, edit=edit)
    entry = onnxfit.entry("convert", path, "-t", "onnxjs", "-o", "out.onnx", "--require-verified")
    assert codes(entry["warnings"]) == warnings
    onnx.checker.check_model(onnxfit.folder / "out.onnx", full_check=True)
    np.testing.assert_allclose(run(onnxfit.folder / "out.onnx"), run(onnxfit.folder / path), atol=1e-6)


def test_a_flaw_is_mended_also_where_nothing_else_is_refused(onnxfit):
    path = onnxfit.model(GRAPH, opset=14, edit=EDITS["same initializer twice"][0])
    assert codes(onnxfit.entry("check", path, "-t", "opset-14", code=1)["blockers"]) == ["repeated-initializer"]
    onnxfit("convert", path, "-t", "opset-14", "-o", "out.onnx")
    onnx.checker.check_model(onnxfit.folder / "out.onnx")


def test_a_repeated_key_keeps_its_last_value_and_loses_no_other(onnxfit):
    onnxfit("convert", onnxfit.model(GRAPH, opset=14, edit=repeats_a_key), "-t", "opset-11", "-o", "out.onnx")
    metadata = {entry.key: entry.value for entry in onnx.load(onnxfit.folder / "out.onnx").metadata_props}
    assert (metadata["k"], metadata["k.1"], metadata["k.2"]) == ("last", "other", "first")


def test_a_model_with_a_sparse_constant_splits(onnxfit):
    path = onnxfit.model(GRAPH.replace("y = Add(h, w)", "s = Add(h, w) y = Cos(s)"), opset=14, edit=sparse_weights)
    entry = onnxfit.entry("split", path, "-t", "onnxjs", "--deny-op", "Cos", "-o", "parts", "--require-verified")
    assert [part["outputs"] for part in entry["parts"]] == [["s"], ["y"]]


def test_an_input_without_a_shape_gets_a_warning(onnxfit):
    path = onnxfit.model(GRAPH.replace("float[2, 4]", "float[]"), opset=14)
    entry = onnxfit.entry("convert", path, "-t", "onnxruntime-1.7", "-o", "out.onnx")
    assert "unranked-input" in codes(entry["warnings"])
    np.testing.assert_allclose(run(onnxfit.folder / "out.onnx"), run(onnxfit.folder / path), atol=1e-6)


@pytest.mark.parametrize("imports", [[("", 11), ("", 13)], [("", 13), ("ai.onnx", 11)]])
def test_of_two_imports_the_highest_counts(onnxfit, imports):
    def edit(model):
        model.ClearField("opset_import")
        model.opset_import.extend(helper.make_opsetid(*each) for each in imports)

    path = onnxfit.model("(float[2, 4] x) => (float[2, 4] y) { y = Softmax<axis = 0>(x) }", edit=edit)
    entry = onnxfit.entry("convert", path, "-t", "opset-11", "-o", "out.onnx", "--no-verify")
    assert "repeated-import" in codes(entry["warnings"]) and "repeated-import" in codes(entry["blockers"])
    np.testing.assert_allclose(run(onnxfit.folder / "out.onnx"), np.exp(X["x"]) / np.exp(X["x"]).sum(0), rtol=1e-5)


@pytest.mark.parametrize(
    "shadowing",
    [
        "y = If(c) <then_branch = a () => (float[2] o) <float[2] x = {10, 20}> { o = Add(x, k) },"
        " else_branch = b () => (float[2] p) { p = Neg(k) }>",
        "n = Constant<value = int64 {1}>() start = Constant<value = float[2] {10, 20}>()"
        " y = Loop(n, c, start) <body = a (int64 i, bool go, float[2] x) => (bool on, float[2] o) {"
        " on = Identity(go) o = Add(x, k) }>",
    ],
    ids=["initializer", "input"],
)
def test_a_subgraph_s_own_name_does_not_capture_a_rewritten_read(onnxfit, shadowing):
    path = onnxfit.model(f"(float[2] x, bool c) => (float[2] y) {{ k = CastLike(x, x) {shadowing} }}", opset=15)
    onnxfit("convert", path, "-t", "opset-15", "--deny-op", "CastLike", "-o", "out.onnx", "--no-verify")
    assert run(onnxfit.folder / "out.onnx", {"x": np.float32([1, 2]), "c": np.array(True)}).tolist() == [11, 22]
