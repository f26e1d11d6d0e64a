import pytest
from cases import FITS, TENSORRT, codes

# Its rewrite has the warnings `approximation` and `unsafe-in-fp16`.
ERF = "(float[4] x) => (float[4] y) { y = Erf(x) }"
APPROXIMATE = (*TENSORRT, "--deny-op", "Erf")


@pytest.mark.parametrize(
    ("what", "found"),
    [
        ("warning", {"approximation", "unsafe-in-fp16"}),
        ("unsafe-in-fp16,large-constant", {"unsafe-in-fp16"}),
        ("large-constant", set()),
        ("assumption", set()),
    ],
)
def test_a_result_with_what_is_named_is_a_failure_and_is_not_saved(onnxfit, what, found):
    model, code = onnxfit.model(ERF), 1 if found else 0
    entry = onnxfit.entry("convert", model, *APPROXIMATE, "--fail-on", what, "-o", "out.onnx", code=code)
    assert set(entry["failed_on"]) == found and entry["status"] == "fits"
    assert ("out.onnx" in onnxfit.files()) == (not found)
    onnxfit("check", model, *APPROXIMATE, "--fail-on", "unfixable", "--fail-on", what, code=code)
    onnxfit("split", model, *APPROXIMATE, "--fail-on", what, "-o", "parts", code=code)
    assert ("parts" in onnxfit.files()) == (not found)


def test_the_first_line_says_why_and_partial_saves_all_the_same(onnxfit):
    command = ("convert", onnxfit.model(ERF), *APPROXIMATE, "--fail-on", "approximation", "-o", "out.onnx")
    first = onnxfit(*command, code=1).stdout.splitlines()[0]
    assert first.startswith("model.onnx was not converted") and first.endswith("`--fail-on` found approximation")
    assert onnxfit.entry(*command, "--partial", code=1)["output"] == "out.onnx"


def test_an_assumption_counts_by_its_code(onnxfit):
    command = ("convert", onnxfit.model(FITS, opset=99), "-t", "opset-13", "--assume-known-opset", "--no-verify")
    assert codes(onnxfit.entry(*command, "--fail-on", "warning")["assumptions"]) == ["known-opset"]
    assert onnxfit.entry(*command, "--fail-on", "known-opset", code=1)["failed_on"] == ["known-opset"]


def test_a_misspelled_code_is_wrong_usage(onnxfit):
    error = onnxfit("check", onnxfit.model(FITS), *TENSORRT, "--fail-on", "aproximation", code=2).stderr
    assert "did you mean 'approximation'" in error


def test_a_manifest_sets_it_for_some_models_and_a_merged_report_keeps_it(onnxfit):
    for name in "ab":
        onnxfit.model(ERF, f"{name}.onnx")
    top = 'format = 1\ntarget = "tensorrt-7.2"\ndeny_op = "Erf"\n'
    onnxfit.write("zoo.toml", top + '[[model]]\npath = "a.onnx"\nfail_on = "warning"\n[[model]]\npath = "b.onnx"')
    onnxfit("convert", "--manifest", "zoo.toml", "-o", "out", "--shard", "1/1", "--report", "r.json", code=1)
    assert [entry["exit_code"] for entry in onnxfit.report("merge", "r.json", code=1)["models"]] == [1, 0]
    markdown = onnxfit("merge", "r.json", "--format", "markdown", code=1).stdout
    assert markdown.startswith("### ❌ 2 models for tensorrt-7.2: converted (1), fails on ")
