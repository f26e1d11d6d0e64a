"""The real exports in models/, and what the report says of a rewrite that is not exact."""

import numpy as np
import onnx
import pytest
from cases import TENSORRT, codes, sizes
from conftest import ROOT

MASK = "(int64[1, 3] mask) => (float[1, 3] y) { f = Cast<to = 1>(mask) y = Neg(f) }"
ONNXJS = ("--target", "onnxjs")


@pytest.mark.parametrize(
    ("case", "target"),
    [
        ("aten-seed-torch17", "tensorrt-7.2"),
        ("gathernd-seed-tf2onnx18", "tensorrt-7.2"),
        ("gathernd-movenet-tf2onnx18", "tensorrt-8.0"),
        ("mask-clamp-torch16", "onnxruntime-1.7"),
        ("mask-clamp-torch16", "tensorrt-7.2"),
        ("bert-keras-tf2onnx18", "tensorrt-7.2"),
        ("net-yolo-torch2", "tensorrt-7.2"),
    ],
)
def test_an_export_gives_the_outputs_of_its_framework_and_keeps_its_sizes(onnxfit, case, target):
    options = ["--target", target, "--data", ROOT / "models" / case, "--require-verified", "--exact"]
    entry = onnxfit.entry("convert", onnxfit.export(case), *options)

    before, after = (onnx.load_from_string(onnxfit.read(name)).graph for name in ("model.onnx", entry["output"]))
    assert [sizes(value) for value in after.input] == [sizes(value) for value in before.input]


def test_a_plugin_node_stays_as_it_is(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.export("aten-nms-plugin-torch17"), *TENSORRT)

    before, after = (onnx.load_from_string(onnxfit.read(name)).graph for name in ("model.onnx", entry["output"]))
    assert after.node[-1] == before.node[-1]
    assert entry["verification"]["status"] == "partial"


def test_an_assumption_is_stated_and_saved_with_the_way_around_it(onnxfit):
    entry = onnxfit.entry("convert", onnxfit.model(MASK), *ONNXJS)

    assert [(note["code"], note["tensor"]) for note in entry["assumptions"]] == [("value-range", "mask")]
    metadata = {pair.key: pair.value for pair in onnx.load_from_string(onnxfit.read(entry["output"])).metadata_props}
    assert "'mask'" in metadata["onnxfit.assumptions"]
    assert any("--allow-retype" in step["command"] for step in entry["next_steps"])


def test_exact_declines_an_assumption_and_retyping_needs_none(onnxfit):
    model = onnxfit.model(MASK)
    assert "--exact" in onnxfit("convert", model, *ONNXJS, "--exact", code=1).stdout
    entry = onnxfit.entry("convert", model, *ONNXJS, "--exact", "--allow-retype")
    assert (entry["assumptions"], codes(entry["interface_changes"])) == ([], ["input-retyped"])


def test_data_that_breaks_an_assumption_is_a_mismatch_that_names_the_rule(onnxfit):
    np.savez(onnxfit.folder / "data.npz", mask=np.array([[1, 0, -1]]))
    entry = onnxfit.entry("convert", onnxfit.model(MASK), *ONNXJS, "--data", "data.npz", code=3)

    assert (entry["verification"]["tensor"], entry["verification"]["rule"]) == ("f", "cast-table")
    assert entry["output"] is None


def test_a_rewrite_that_float16_would_spoil_is_pointed_out(onnxfit):
    model = onnxfit.model("(float[4] x) => (float[4] y) { y = Erf(x) }")
    entry = onnxfit.entry("convert", model, *TENSORRT, "--deny-op", "Erf")
    assert {"approximation", "unsafe-in-fp16"} <= set(codes(entry["warnings"]))


@pytest.mark.parametrize(
    ("lines", "warns"),
    [
        ('extends = "tensorrt-7.2"', True),
        ('extends = "tensorrt-7.2"\nhabits.float16 = false', False),
        ('extends = "tensorrt-7.2"\ntitle = "NPU"', False),
        ('extends = "tensorrt-7.2"\ntitle = "NPU"\nhabits.float16 = true', True),
        ('extends = "tensorrt-7.2"\ntitle = "Board"\nfamily = "tensorrt"', True),
    ],
)
def test_any_target_that_may_compute_in_float16_is_warned_of_what_that_breaks(onnxfit, lines, warns):
    onnxfit.write("own.toml", lines)
    model = onnxfit.model("(float[4] x) => (float[4] y) { y = Erf(x) }")
    entry = onnxfit.entry("check", model, "-t", "own.toml", "--deny-op", "Erf", code=1)
    assert ("unsafe-in-fp16" in codes(entry["warnings"])) == warns
