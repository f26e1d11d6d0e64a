"""--inputs and --outputs."""

import numpy as np
import onnx
import pytest
from cases import TENSORRT, codes, sizes, step
from chains import noise, run, with_weights

RESIDUAL = """(float[batch, 8] x, bool c) => (int64[2, n] y, float[batch, 8] early) {
    early = MatMul(x, w)
    skip = Relu(early)
    hidden = MatMul(skip, v)
    scores = Add(hidden, skip)
    y = If(c) <then_branch = a () => (int64[2, n] p) { p = NonZero(scores) },
               else_branch = b () => (int64[2, n] q) { inner = Neg(scores) q = NonZero(inner) }>
}"""


@pytest.fixture
def model(onnxfit):
    def edit(model):
        with_weights(w=(8, 8), v=(8, 8))(model)
        model.graph.node[3].name = "sum"

    return onnxfit.model(RESIDUAL, edit=edit)


def test_the_part_between_two_tensors_is_a_complete_model(onnxfit, model):
    entry = onnxfit.entry("convert", model, *TENSORRT, "--inputs", "skip", "--outputs", "scores,hidden", "-o", "p.onnx")
    assert entry["verification"]["status"] == "passed" and "part" in codes(entry["notes"])
    part = onnx.load(onnxfit.folder / "p.onnx")
    onnx.checker.check_model(part, full_check=True)
    ports = [*part.graph.input, *part.graph.output]
    assert [(port.name, sizes(port)) for port in ports] == [(n, ["batch", 8]) for n in ("skip", "scores", "hidden")]
    (v,) = part.graph.initializer
    skip = noise(3, 8)
    scores = run(onnxfit.folder / "p.onnx", {"skip": skip})["scores"]
    np.testing.assert_allclose(scores, skip @ onnx.numpy_helper.to_array(v) + skip, atol=1e-5)


def test_check_judges_only_the_part_and_says_so(onnxfit, model):
    onnxfit("check", model, *TENSORRT, code=1)
    text = onnxfit("check", model, *TENSORRT, "--outputs", "scores").stdout
    assert text.startswith("a part of model.onnx fits") and "from 'x' to 'scores'" in text


def test_without_outputs_it_ends_at_those_that_follow_from_the_inputs(onnxfit, model):
    onnxfit(
        "convert", model, "-t", "opset-11", "--inputs", "skip", "--inputs", "c", "--shape", "skip:2x8", "-o", "p.onnx"
    )
    graph = onnx.load(onnxfit.folder / "p.onnx").graph
    assert [output.name for output in graph.output] == ["y"] and sizes(graph.input[0]) == [2, 8]


def test_an_advised_command_keeps_to_the_part(onnxfit, model):
    entry = onnxfit.entry("check", model, *TENSORRT, "--inputs", "skip,c", code=1)
    onnxfit.paste(step(entry, "cut")["command"])
    graph = onnx.load(onnxfit.folder / "model.tensorrt-7.2/target.onnx").graph
    assert [node.op_type for node in graph.node] == ["MatMul", "Add"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--outputs", "scroes"), "no tensor 'scroes'; did you mean 'scores'"),
        (("--outputs", "sum"), "that is a node, which gives 'scores'"),
        (("--outputs", "inner"), "inside 'y/else_branch'"),
        (("--outputs", ","), "no tensor is named"),
        (("--inputs", "hidden", "--outputs", "scores"), "also needs 'skip', which the cut leaves behind"),
        (("--inputs", "scores"), "also needs 'c'"),
        (("--inputs", "w"), "'w' is a constant"),
        (("--inputs", "y"), "no output of the model is computed from 'y'"),
    ],
)
def test_a_wrong_cut_is_explained(onnxfit, model, options, complaint):
    assert complaint in onnxfit("convert", model, *TENSORRT, *options, code=2).stderr
    assert onnxfit.files() == [model]


def test_a_static_size_of_what_is_left_behind_becomes_a_constant(onnxfit):
    path = onnxfit.model("""(float[2, 3] x) => (float[2, 3] y) {
        shape = Shape(x)
        a, b = Split <axis = 0> (x)
        flat = Concat <axis = 1> (a, b)
        y = Reshape(flat, shape)
    }""")
    onnxfit("convert", path, *TENSORRT, "--inputs", "flat", "-o", "p.onnx")
    assert run(onnxfit.folder / "p.onnx", {"flat": noise(1, 6)})["y"].tolist() == noise(2, 3).tolist()
    onnxfit("convert", path, *TENSORRT, "--inputs", "x,a", "-o", "p.onnx")
    y = run(onnxfit.folder / "p.onnx", {"x": np.ones((2, 3), np.float32), "a": np.zeros((1, 3), np.float32)})["y"]
    assert y.tolist() == [[0, 0, 0], [1, 1, 1]], "one result of a node is given, and the other computed"


def test_what_a_plugin_gives_has_to_be_declared_to_become_an_input(onnxfit):
    path = onnxfit.model('(float[4] x) => (float[4] y) { "a,b" = MyOp(x) y = Relu("a,b") }')
    arguments = ("convert", path, *TENSORRT, "--inputs", "a,b")
    assert "--tensor a,b:TYPE:SIZES" in onnxfit(*arguments, code=2).stderr
    path = onnxfit.model("(float[4] x) => (float[4] y) { a = MyOp(x) y = Relu(a) }")
    entry = onnxfit.entry("convert", path, *TENSORRT, "--inputs", "a", "--tensor", "a:float:4")
    assert entry["verification"]["status"] == "passed"


@pytest.mark.parametrize("declared", [[], ["--tensor", "a:float:4"]])
def test_an_output_needs_a_type(onnxfit, declared):
    path = onnxfit.model("(float[4] x) => (float[4] y) { a = MyOp(x) y = Relu(a) }")
    arguments = ("convert", path, *TENSORRT, "--allow-op", "MyOp", "--outputs", "a", "-o", "part.onnx", *declared)
    if declared:
        onnxfit(*arguments)
        assert onnx.load(onnxfit.folder / "part.onnx").graph.output[0].type.tensor_type.elem_type == 1
    else:
        assert "the type of 'a' is not known; say what it is with --tensor" in onnxfit(*arguments, code=2).stderr
        assert onnxfit.files() == [path]


def test_the_scores_of_a_classical_model_can_be_an_output(onnxfit):
    graph = """(float[N, 2] x) => (seq(map(int64, float)) y) {
        scaled = ai.onnx.ml.Scaler <offset = [1.0], scale = [2.0]> (x)
        scores = ai.onnx.ml.Normalizer <norm = "L1"> (scaled)
        y = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (scores)
    }"""
    path = onnxfit.model(graph, edit=lambda model: model.opset_import.add(domain="ai.onnx.ml", version=1))
    onnxfit("check", path, "--target", "onnxruntime-web-wasm", code=1)
    onnxfit("convert", path, "--target", "onnxruntime-web-wasm", "--outputs", "scores", "-o", "part.onnx")
    (output,) = onnx.load(onnxfit.folder / "part.onnx").graph.output
    assert output == onnx.helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["N", 2])
