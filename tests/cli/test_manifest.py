import re
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest
from cases import FITS, FIXABLE, UNFIXABLE, codes, sizes

MANIFEST = """format = 1
target = ["trt-7.2", "opset-13"]
output = "fitted"
verify = false

[[model]]
path = "nets/special.onnx"
shape = "x:2x4"
[model.on."tensorrt-7.2"]
shape = "x:3x4"

[[model]]
path = "nets"
shape = "x:1x4"

[[model]]
path = "../outside.onnx"
target = "board.toml"
"""


def batch_size(onnxfit, name):
    return sizes(onnx.load_from_string(onnxfit.read(name)).graph.input[0])[0]


@pytest.fixture
def manifest(onnxfit):
    for name in ["zoo/nets/special.onnx", "zoo/nets/deep/plain.onnx", "outside.onnx"]:
        onnxfit.model(FITS, name)
    onnxfit.write("zoo/board.toml", 'extends = "tensorrt-8.2"\n')
    return "--manifest", onnxfit.write("zoo/zoo.toml", MANIFEST)


def test_the_nearest_table_gives_a_model_its_targets_and_options(onnxfit, manifest):
    entries = onnxfit.report("convert", *manifest)["models"]
    assert [(entry["path"], entry["output"], batch_size(onnxfit, entry["output"])) for entry in entries] == [
        ("zoo/nets/special.onnx", "zoo/fitted/tensorrt-7.2/nets/special.onnx", 3),
        ("zoo/nets/special.onnx", "zoo/fitted/opset-13/nets/special.onnx", 2),
        ("zoo/nets/deep/plain.onnx", "zoo/fitted/tensorrt-7.2/nets/deep/plain.onnx", 1),
        ("zoo/nets/deep/plain.onnx", "zoo/fitted/opset-13/nets/deep/plain.onnx", 1),
        ("zoo/../outside.onnx", "zoo/fitted/board/outside.onnx", "batch"),
    ]
    assert {entry["verification"]["status"] for entry in entries} == {"skipped"}


def test_the_command_line_has_the_last_word(onnxfit, manifest):
    entries = onnxfit.report("convert", *manifest, "-t", "opset-9", "-o", "out", "--require-verified")["models"]
    assert [entry["output"] for entry in entries] == [
        f"out/opset-9/{name}.onnx" for name in ("nets/special", "nets/deep/plain", "outside")
    ]
    assert {entry["verification"]["status"] for entry in entries} == {"passed"}


def test_one_models_ops_are_not_anothers(onnxfit):
    text = (
        'format = 1\ntarget = "trt-7.2"\n[[model]]\npath = "a.onnx"\nallow_op = "NonZero"\n[[model]]\npath = "b.onnx"'
    )
    for name in ("a.onnx", "b.onnx"):
        onnxfit.model("(float[4] x) => (int64[1, n] y) { y = NonZero(x) }", name)
    entries = onnxfit.report("check", "--manifest", onnxfit.write("zoo.toml", text), "-j", 1, code=1)["models"]
    assert [entry["status"] for entry in entries] == ["fits", "does-not-fit"]


def test_the_output_folder_is_not_searched(onnxfit):
    onnxfit.model(FITS)
    onnxfit.write("zoo.toml", 'format = 1\ntarget = "opset-13"\noutput = "fitted"\n[[model]]\npath = "."\n')
    for command in ("convert", "convert", "check"):
        assert onnxfit.entry(command, "--manifest", "zoo.toml")["path"] == "model.onnx"


def test_a_name_that_a_model_lacks_is_an_error_only_in_its_own_table(onnxfit):
    onnxfit.model(FITS, "nets/a.onnx")
    text = 'format = 1\ntarget = "opset-13"\n[[model]]\npath = "{}"\nshape = "image:1x4"\n'
    shared = onnxfit.entry("check", "--manifest", onnxfit.write("zoo.toml", text.format("nets")))
    assert codes(shared["warnings"]) == ["unused-option"]
    own = onnxfit.entry("check", "--manifest", onnxfit.write("zoo.toml", text.format("nets/a.onnx")), code=2)
    assert "'image'" in own["error"]


def test_only_a_change_fails_a_model_that_is_known_not_to_fit(onnxfit):
    text = 'format = 1\ntarget = "trt-7.2, opset-13"\n[[model]]\npath = "model.onnx"\nknown_not_to_fit = ["trt-7.2"]\n'
    check = ("check", "--manifest", onnxfit.write("zoo.toml", text), "--report", "r.xml")

    def outcome(*more, code):
        marked, other = onnxfit.report(*check, *more, code=code)["models"]
        assert marked["known_not_to_fit"] and not other["known_not_to_fit"]
        failures = ElementTree.fromstring(onnxfit.read("r.xml")).get("failures")
        return marked["status"], "stale-mark" in codes(marked["warnings"]), failures

    onnxfit.export(UNFIXABLE)
    assert outcome(code=0) == ("does-not-fit", False, "0")
    assert "does not fit, as known" in onnxfit(*check).stdout
    onnxfit.export(FIXABLE)
    assert outcome(code=0) == ("fixable", False, "0")
    assert outcome("--fail-on", "unfixable", code=1) == ("fixable", True, "1")
    onnxfit.model(FITS)
    assert outcome(code=1) == ("fits", True, "1")
    onnxfit.write("model.onnx", "")
    assert outcome(code=2) == ("error", False, "0")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("allow-retype = true", ":5: .*'allow_retype'"),
        ('exact = "yes"', ":5: exact must be true or false"),
        ('shape = "1x4"', ":5: .*NAME:SIZES"),
        ("opset = 11.5", ":5: opset must be a whole number"),
        ("opset = 14", ":3: .*takes opsets"),
        ("timeout = 0", ":5: timeout"),
        ('target = "tensrort-7.2"', ":5: .*tensorrt-7.2"),
        ("target = []", ":3: model.onnx has no target"),
        ('known_not_to_fit = ["onxjs"]', ":5: .*onnxjs"),
        ('disable_rule = "gather_nd"', ":5: .*'gather-nd'"),
        ("verify = false\nrequire_verified = true", ":5: .*contradicts"),
        ("on.tensorrt-7.2.exact = true", ':5: .*on."tensorrt-7.2"'),
        ('[[model]]\npath = "./model.onnx"', ":6: .*on line 3 too"),
        ("[[model]]", ":5: .*needs the key path"),
        ("[[models]]", ":5: .*'model'"),
        ("shape = x", ":5: this is not TOML"),
        ("", ":1: .*-o DIR"),
    ],
)
def test_a_fault_is_named_with_its_line_before_any_work(onnxfit, line, complaint):
    onnxfit.model(FITS)
    onnxfit.write("zoo.toml", f'format = 1\ntarget = "opset-13"\n[[model]]\npath = "model.onnx"\n{line}\n')
    assert re.fullmatch(
        f"onnxfit: error: zoo.toml{complaint}.*\n", onnxfit("convert", "--manifest=zoo.toml", code=2).stderr
    )
    assert onnxfit.files() == ["model.onnx", "zoo.toml"]


@pytest.mark.parametrize(
    ("text", "arguments", "hint"),
    [
        ('[[model]]\npath = "a.onnx"', "--manifest zoo.toml", "format = 1"),
        ("format = 2\nnovelty = 1", "--manifest zoo.toml", "newer"),
        ("format = 1", "--manifest zoo.toml", "[[model]]"),
        ("", "--manifest other.toml", "other.toml"),
        ("", "zoo.toml", "--manifest"),
        ("", "a.onnx --manifest zoo.toml", "in the manifest"),
    ],
)
def test_what_is_no_manifest_is_refused(onnxfit, text, arguments, hint):
    onnxfit.write("zoo.toml", text)
    assert hint in onnxfit("check", *arguments.split(), code=2).stderr


def test_the_manuals_manifest_is_one(onnxfit):
    (text,) = re.findall(r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/zoo.md").read_text(), re.DOTALL)
    for name in ["vision/detector.onnx", "vision/other.onnx", "text/bert.onnx"]:
        onnxfit.write(name, "")
    entries = onnxfit.report("check", "--manifest", onnxfit.write("zoo.toml", text), code=2)["models"]
    assert [(entry["path"], entry["target"], entry["known_not_to_fit"]) for entry in entries] == [
        ("vision/detector.onnx", "tensorrt-7.2", False),
        ("vision/detector.onnx", "onnxjs", True),
        ("vision/other.onnx", "tensorrt-7.2", False),
        ("vision/other.onnx", "onnxjs", False),
        ("text/bert.onnx", "tensorrt-8.0", False),
    ]
