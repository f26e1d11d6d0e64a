"""--pad-outputs and --max-rows."""

import numpy as np
import onnxruntime

SELECT = "(float[5] x, bool[5] m) => (float[n] y) { y = Compress(x, m) }"
TARGET = ("-t", "tensorrt-8.2")


def run(path, mask):
    feed = {"x": np.array([1, np.nan, 3, 4, 5], "f"), "m": np.array(mask, bool)}
    return [y.tolist() for y in onnxruntime.InferenceSession(path).run(["y", "y_count"], feed)]


def codes(notes):
    return [note["code"] for note in notes]


def test_real_rows_come_first_and_the_count_last(onnxfit, tmp_path):
    entry = onnxfit.entry("convert", onnxfit.model(SELECT), *TARGET, "--pad-outputs", "-o", tmp_path / "out.onnx")
    assert codes(entry["interface_changes"]) == ["output-padded", "output-added"]
    assert entry["verification"]["status"] == "passed" and not entry["assumptions"]
    assert run(tmp_path / "out.onnx", [0, 0, 1, 0, 1]) == [[3, 5, 0, 0, 0], [2]]
    assert run(tmp_path / "out.onnx", [0, 0, 0, 0, 0]) == [[0, 0, 0, 0, 0], [0]]


def test_rows_past_the_bound_are_dropped(onnxfit, tmp_path):
    options = (*TARGET, "--pad-outputs", "--max-rows", "3", "-o", tmp_path / "out.onnx")
    entry = onnxfit.entry("convert", onnxfit.model(SELECT), *options)
    assert codes(entry["assumptions"]) == ["max-rows"]
    assert run(tmp_path / "out.onnx", [1, 0, 1, 1, 1]) == [[1, 3, 4], [3]]


def test_verification_compares_the_real_rows(onnxfit, tmp_path):
    onnxfit.entry("convert", onnxfit.model(SELECT), *TARGET, "--pad-outputs", "-o", tmp_path / "out.onnx")
    other = onnxfit.model(SELECT.replace("y = Compress(x, m)", "z = Abs(x) y = Compress(z, m)"), "other.onnx")
    assert onnxfit.entry("verify", other, tmp_path / "out.onnx", code=3)["verification"]["status"] == "failed"


def test_padding_is_offered_first_and_with_its_price(onnxfit):
    first = onnxfit.entry("check", onnxfit.export("detector-ssd-torch2"), *TARGET, code=1)["next_steps"][0]
    assert first["command"].endswith("--pad-outputs") and "--max-rows" not in first["command"]
    assert "float[10, 4]" in first["message"] and "pass over all candidates" in first["message"]


def test_outputs_that_cannot_be_padded_get_a_warning(onnxfit):
    model = onnxfit.model("(float[4] x) => (float[n] y) { z = Unique(x) y = LpNormalization(z) }")
    entry = onnxfit.entry("convert", model, "-t", "opset-13", "--pad-outputs")
    assert "outputs-not-padded" in codes(entry["warnings"]) and not entry["interface_changes"]


def test_a_manifest_takes_both_options(onnxfit):
    onnxfit.model(SELECT)
    keys = 'format = 1\ntarget = "tensorrt-8.2"\n[[model]]\npath = "model.onnx"\npad_outputs = true\nmax_rows = 3\n'
    entry = onnxfit.entry("check", "--manifest", onnxfit.write("zoo.toml", keys), code=1)
    assert entry["status"] == "fixable" and codes(entry["assumptions"]) == ["max-rows"]
