import shlex

import numpy as np
import onnx
import pytest
from cases import FITS, FIXABLE, TENSORRT, UNFIXABLE, codes, sizes, step


def test_a_model_is_rewritten_verified_and_saved_beside_the_input(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.export(FIXABLE), *TENSORRT)

    assert (entry["status"], entry["output"]) == ("fits", "model.tensorrt-7.2.onnx")
    assert entry["verification"]["status"] == "passed"
    assert onnxfit.files() == ["model.onnx", entry["output"]]
    saved = onnx.load_from_string(onnxfit.read(entry["output"]))
    assert "GatherND" not in {node.op_type for node in saved.graph.node}
    assert entry["after"] == {"nodes": len(saved.graph.node), "opset": 11, "quantized_layers": 0}
    assert {pair.key: pair.value for pair in saved.metadata_props}["onnxfit.target"] == "tensorrt-7.2"
    (blocker,) = [blocker for blocker in entry["blockers"] if blocker["op"] == "GatherND"]
    assert blocker["fixable"] and blocker["rules"][0] in {rewrite["rule"] for rewrite in entry["rewrites"]}


def test_two_runs_and_a_second_conversion_give_the_same_bytes(onnxfit):
    model = onnxfit.export(FIXABLE)
    for source, output in [(model, "a.onnx"), (model, "b.onnx"), ("a.onnx", "c.onnx")]:
        onnxfit("convert", source, *TENSORRT, "--no-verify", "-o", output)
    assert onnxfit.read("a.onnx") == onnxfit.read("b.onnx") == onnxfit.read("c.onnx")


def test_a_model_that_fits_is_written_unchanged(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.model(FITS), *TENSORRT, "--require-verified", "-o", "new/folder")
    assert entry["after"] is None
    assert onnxfit.read("new/folder/model.onnx") == onnxfit.read("model.onnx")


@pytest.mark.parametrize(("options", "warned"), [([], True), (["--dim", "N=2"], False)])
def test_warnings_about_inputs_are_those_of_the_result(onnxfit, options, warned):
    model = onnxfit.model("(float[N] x) => (float[N] y) { y = Softsign(x) }")
    entry = onnxfit.entry("convert", model, "--target", "onnxjs-cpu", "--no-verify", *options)
    assert ("first-run-fixes-sizes" in codes(entry["warnings"])) == warned


def test_warnings_about_nodes_are_those_of_their_new_spelling(onnxfit):
    graph = """(float[N, 4] x, int64[K] i) => (float[N, ?] y) <int64[1] zero = {0}> {
      sizes = Shape(x)
      batch = Gather(sizes, zero)
      halves = Constant<value = int64[2] {2, 2}>()
      shape = Concat<axis = 0>(batch, halves)
      square = Reshape<allowzero = 1>(x, shape)
      flat = Flatten(square)
      y = Gather<axis = 1>(flat, i)
    }"""
    entry = onnxfit.entry("convert", onnxfit.model(graph, opset=14), *TENSORRT, "--no-verify")
    assert codes(entry["warnings"]) == ["negative-index"]  # Opset 11 has no allowzero to ignore.


def test_a_model_that_cannot_fit_leaves_nothing(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.export(UNFIXABLE), *TENSORRT, "-o", "new/out.onnx", code=1)
    assert (entry["status"], entry["output"]) == ("does-not-fit", None)
    assert onnxfit.files() == ["model.onnx"]
    (blocker,) = [blocker for blocker in entry["blockers"] if blocker["op"] == "NonZero"]
    assert not blocker["fixable"] and "depends on the data" in blocker["reason"]


def test_an_older_output_is_kept_and_pointed_out(onnxfit):
    onnxfit.write("out.onnx", "older")
    entry = onnxfit.entry("convert", onnxfit.export(UNFIXABLE), *TENSORRT, "-o", "out.onnx", code=1)
    assert "stale-output" in codes(entry["warnings"])
    assert (
        "out.onnx is from an earlier run" in onnxfit("convert", "no.onnx", *TENSORRT, "-o", "out.onnx", code=2).stderr
    )
    assert onnxfit.read("out.onnx") == b"older"


def test_partial_saves_the_best_effort_and_still_fails(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.export(UNFIXABLE), *TENSORRT, "--partial", "-o", "out.onnx", code=1)
    assert (entry["status"], entry["output"]) == ("does-not-fit", "out.onnx")
    assert onnx.load_from_string(onnxfit.read("out.onnx")).opset_import[0].version == 11


@pytest.mark.parametrize(("case", "code"), [(FIXABLE, 0), (UNFIXABLE, 1)])
def test_the_output_may_be_the_input(onnxfit, case, code):
    model = onnxfit.export(case)
    before = onnxfit.read(model)
    entry = onnxfit.entry("convert", model, *TENSORRT, "-o", model, code=code)
    assert onnxfit.files() == [model]
    assert (onnxfit.read(model) == before) == (code != 0)
    assert "stale-output" not in codes(entry["warnings"])
    onnxfit("check", model, *TENSORRT, code=code)


def test_fixed_sizes_change_a_model_that_fits(onnxfit):
    entry = onnxfit.entry("convert", "--dim", "batch=2", onnxfit.model(FITS), *TENSORRT, "-o", "out.onnx")
    assert [(note["code"], note["tensor"]) for note in entry["interface_changes"]] == [("fixed-shape", "x")]
    graph = onnx.load_from_string(onnxfit.read("out.onnx")).graph
    assert sizes(graph.input[0]) == sizes(graph.output[0]) == [2, 4]
    onnxfit("convert", "out.onnx", *TENSORRT, "--shape", "x:2x4", "-o", "again.onnx")
    assert onnxfit.read("again.onnx") == onnxfit.read("out.onnx")


def test_the_opset_can_be_chosen(onnxfit):
    onnxfit("convert", onnxfit.model(FITS), *TENSORRT, "--opset", "9", "-o", "out.onnx")
    assert onnx.load_from_string(onnxfit.read("out.onnx")).opset_import[0].version == 9


def test_wrong_expected_outputs_are_a_mismatch_and_nothing_is_saved(onnxfit):
    x = np.array([[-1, 2, -3, 4]], np.float32)
    for name, array in [("input_0", x), ("output_0", x)]:
        onnxfit.write(f"data/test_data_set_0/{name}.pb", onnx.numpy_helper.from_array(array).SerializeToString())
    entry = onnxfit.entry("convert", onnxfit.model(FITS), *TENSORRT, "--data", "data", "-o", "out.onnx", code=3)
    assert (entry["status"], entry["verification"]["status"]) == ("mismatch", "failed")
    assert not [name for name in onnxfit.files() if "out.onnx" in name]


def test_require_verified_fails_what_cannot_be_run_whole(onnxfit):
    arguments = ("convert", onnxfit.export("aten-nms-plugin-torch17"), *TENSORRT)
    assert onnxfit.entry(*arguments, "--require-verified", code=3)["output"] is None
    assert onnxfit.files() == ["model.onnx"]
    assert onnxfit.entry(*arguments)["verification"]["status"] in ("partial", "skipped")


def test_an_output_that_cannot_be_written_is_our_failure(onnxfit):
    onnxfit.write("taken", "a file")
    entry = onnxfit.entry("convert", onnxfit.model(FITS), *TENSORRT, "-o", "taken/out.onnx", code=4)
    assert entry["status"] == "error" and "taken" in entry["error"]


@pytest.mark.parametrize(
    ("target", "batch_flag"), [("tensorrt-7.2", ["--explicitBatch", "--workspace=1024"]), ("tensorrt-8.6", [])]
)
def test_the_trtexec_line_survives_a_shell(onnxfit, target, batch_flag):
    model = onnxfit.model('(float[n, 4] "input:0") => (float[n, 4] y) { y = Relu("input:0") }')
    entry = onnxfit.entry("convert", model, "--target", target, "-o", "my model.onnx")
    assert shlex.split(step(entry, "trtexec")["command"]) == [
        "trtexec",
        "--onnx=my model.onnx",
        *batch_flag,
        "--minShapes='input:0':1x4",
        "--optShapes='input:0':1x4",
        "--maxShapes='input:0':8x4",
        "--saveEngine=my model.engine",
    ]


def test_a_folder_is_mirrored_and_one_bad_model_stops_no_other(onnxfit):
    onnxfit.model(FITS, "zoo/a.onnx")
    onnxfit.model(FITS, "zoo/a.tensorrt-8.2.onnx")
    onnxfit.write("zoo/b.onnx", "")
    onnxfit.export(FIXABLE, "zoo/deep/c.onnx")
    for _ in range(2):
        report = onnxfit.report("convert", "zoo", *TENSORRT, "--no-verify", "-o", "zoo/out", code=2)
        assert [(entry["path"], entry["output"]) for entry in report["models"]] == [
            ("zoo/a.onnx", "zoo/out/a.onnx"),
            ("zoo/b.onnx", None),
            ("zoo/deep/c.onnx", "zoo/out/deep/c.onnx"),
        ]


def test_in_a_batch_a_shape_applies_to_the_models_that_have_the_input(onnxfit):
    models = [onnxfit.model(FITS, "a.onnx"), onnxfit.model(FITS.replace("x", "z"), "b.onnx")]
    a, b = onnxfit.report("convert", *models, *TENSORRT, "--no-verify", "--shape", "x:1x4", "-o", "out")["models"]
    assert (codes(a["interface_changes"]), codes(b["interface_changes"])) == (["fixed-shape"], [])
    assert codes(b["warnings"]) == ["unused-option"]


def test_a_batch_never_writes_one_model_over_another(onnxfit):
    for name in ["a/m.onnx", "b/m.onnx", "a/a/m.onnx"]:
        onnxfit.model(FITS, name)
    before = onnxfit.files()
    assert "both be written" in onnxfit("convert", "a/m.onnx", "b/m.onnx", *TENSORRT, "-o", "out", code=2).stderr
    assert "over another input" in onnxfit("convert", "a", *TENSORRT, "-o", ".", code=2).stderr
    assert "-o DIR" in onnxfit("convert", "a", *TENSORRT, code=2).stderr
    assert onnxfit.files() == before


def test_verify_tells_equal_models_from_different_ones(onnxfit):
    relu = onnxfit.model(FITS, "relu.onnx")
    same = onnxfit.model(FITS.replace("y = Relu(x)", "y = LeakyRelu<alpha = 0.0>(x)"), "same.onnx")
    other = onnxfit.model(FITS.replace("Relu", "Abs"), "other.onnx")
    assert onnxfit.entry("verify", relu, same)["verification"]["status"] == "passed"
    assert onnxfit.entry("verify", relu, other, code=3)["verification"]["tensor"] == "y"
    assert "missing.onnx" in onnxfit("verify", relu, "missing.onnx", code=2).stderr
