"""No file of the user's is lost, and nothing that the user gave is passed over or misread in silence."""

import os
import subprocess

import numpy as np
import pytest
from cases import FITS, TENSORRT, codes, step

FIXABLE = "(float[batch, 4] x) => (float[batch, 4] y) { y = HardSwish(x) }"


def paths(report):
    return [entry["path"] for entry in report["models"]]


@pytest.mark.parametrize(
    "option",
    [
        "--rtol=0,01",
        "--atol=1_0",
        "--rtol=1%",
        "--rtol=nan",
        "--opset=1,1",
        "--opset=0xb",
        "--seed=-1",
        "--seed=1e3",
        "--timeout=1,5",
    ],
)
def test_a_number_that_could_be_misread_is_refused(onnxfit, option):
    assert option.partition("=")[0] in onnxfit("convert", onnxfit.model(FITS), *TENSORRT, option, code=2).stderr


@pytest.mark.parametrize("option", ["--data", "--rtol", "--opset", "--seed", "--output", "--manifest"])
def test_an_empty_value_is_refused(onnxfit, option):
    assert f"{option} is empty" in onnxfit("convert", onnxfit.model(FITS), *TENSORRT, option, "", code=2).stderr


def test_a_leading_zero_does_not_make_a_number_octal(onnxfit):
    assert onnxfit.entry("convert", onnxfit.model(FITS), *TENSORRT, "--opset", "010")["after"]["opset"] == 10


def test_ops_can_be_listed_with_commas(onnxfit):
    onnxfit("check", onnxfit.model(FITS.replace("Relu", "Round")), *TENSORRT, "--allow-op", "Foo, Round")


def test_a_tensor_cannot_be_declared_in_two_ways(onnxfit):
    options = ("--tensor", "y:float:1x4", "--tensor", "y:float:2x4")
    assert "cannot be both" in onnxfit("check", onnxfit.model(FITS), *TENSORRT, *options, code=2).stderr


def test_seed_0_overrules_a_manifest(onnxfit):
    onnxfit.model(FIXABLE, opset=14)
    onnxfit.write("zoo.toml", 'format = 1\nseed = 5\n[[model]]\npath = "model.onnx"')
    line = ("convert", "--manifest", "zoo.toml", *TENSORRT, "-o", "out", "-v")
    assert "--seed 5" in onnxfit(*line).stderr and "--seed" not in onnxfit(*line, "--seed", "0").stderr


@pytest.mark.parametrize(("given", "folder"), [("in/m.onnx", "in"), ("in", "in/"), ("link/m.onnx", "in/../in")])
def test_a_folder_as_the_output_never_replaces_the_input(onnxfit, given, folder):
    before = onnxfit.read(onnxfit.model(FIXABLE, "in/m.onnx", opset=14))
    (onnxfit.folder / "link").mkdir()
    (onnxfit.folder / "link/m.onnx").symlink_to("../in/m.onnx")
    assert "would be replaced" in onnxfit.entry("convert", given, *TENSORRT, "-o", folder, code=2)["error"]
    assert onnxfit.read("in/m.onnx") == before


def test_a_report_cannot_replace_the_list_of_parts(onnxfit):
    onnxfit("split", onnxfit.model(FITS), *TENSORRT, "-o", "parts", "--report", "./parts/split.json", code=2)


@pytest.mark.parametrize("command", [("convert", "-o", "out.onnx"), ("split", "-o", "out"), ("check",)])
def test_an_input_that_is_replaced_during_the_run_is_an_error(onnxfit, command):
    # The trace is more than a pipe holds, so the program cannot finish before it is read.
    chain = " ".join(f"{'v' * 200}{i + 1} = HardSwish({'v' * 200}{i})" for i in range(1000))
    graph = f"(float[4] {'v' * 200}0) => (float[4] {'v' * 200}1000) {{ {chain} }}"
    old, new = (onnxfit.model(graph, name, opset=14) for name in ("old.onnx", "new.onnx"))
    line = [onnxfit.binary, *command, old, *TENSORRT, "-v"]
    with subprocess.Popen(line, cwd=onnxfit.folder, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert any(b"hard-swish" in traced for traced in process.stderr)
        os.rename(onnxfit.folder / new, onnxfit.folder / old)
        assert b"old.onnx: the file changed" in process.stderr.read()
    assert process.returncode == 2 and onnxfit.files() == [old]


def test_extensions_count_in_any_case(onnxfit):
    for name in ("zoo/a.onnx", "zoo/B.ONNX"):
        onnxfit.model(FITS, name)
    assert onnxfit.entry("convert", "zoo/B.ONNX", *TENSORRT)["output"] == "zoo/B.tensorrt-7.2.onnx"
    assert paths(onnxfit.report("check", "zoo", *TENSORRT, "--report", "R.JSON")) == ["zoo/B.ONNX", "zoo/a.onnx"]
    assert onnxfit.entry("convert", "zoo/a.onnx", *TENSORRT, "-o", "OUT.ONNX")["output"] == "OUT.ONNX"


def test_outputs_inside_a_zoo_are_not_converted_again(onnxfit):
    onnxfit.model(FITS, "zoo/a.onnx")
    onnxfit.write("zoo/zoo.toml", 'format = 1\noutput = "."\ntarget = "onnxjs"\n[[model]]\npath = "."')
    for _ in range(2):
        for target in ("opset-11", "opset-12"):
            assert paths(onnxfit.report("convert", "zoo", "-t", target, "-o", f"zoo/{target}")) == ["zoo/a.onnx"]
        assert paths(onnxfit.report("convert", "--manifest", "zoo/zoo.toml", "--dim", "batch=1")) == ["zoo/a.onnx"]
    assert "zoo/opset-12 was not searched" in onnxfit("check", "zoo", *TENSORRT).stderr
    assert paths(onnxfit.report("check", "zoo/opset-11", *TENSORRT)) == ["zoo/opset-11/a.onnx"]


def test_a_link_to_a_folder_is_passed_over_with_a_warning(onnxfit):
    onnxfit.model(FITS, "zoo/a.onnx")
    (onnxfit.folder / "zoo/more").symlink_to("..")
    assert codes(onnxfit.entry("check", "zoo", *TENSORRT)["warnings"]) == ["not-searched"]


@pytest.mark.parametrize(
    ("second", "code"),
    [
        ("--exact --allow-op A --timeout 90", 0),
        ("--allow-op A", 2),
        ("--allow-op B --exact", 2),
        ("--allow-op A --exact", 0),
    ],
)
def test_shards_merge_only_if_their_options_agree(onnxfit, second, code):
    for name in "ab":
        onnxfit.model(FITS, f"zoo/{name}.onnx")
    for index, options in enumerate(["--allow-op A --exact", second], 1):
        onnxfit("check", "zoo", *TENSORRT, "--shard", f"{index}/2", "--report", f"{index}.json", *options.split())
    assert ("different options" in onnxfit("merge", "1.json", "2.json", code=code).stderr) == (code == 2)


def test_shards_merge_only_if_their_target_files_agree(onnxfit):
    onnxfit.model(FITS)
    for index, ops in enumerate(['"Relu"', '"Relu", "Abs"'], 1):
        onnxfit.write("board.toml", f"ops = [{ops}]")
        onnxfit("check", "model.onnx", "-t", "board.toml", "--shard", f"{index}/2", "--report", f"{index}.json")
    onnxfit("merge", "1.json", "2.json", code=2)


@pytest.mark.parametrize("name", [os.fsdecode(b"mod\xe8le's.onnx"), "a\u200eb.onnx", "模型 1.onnx"])
def test_a_command_can_be_pasted_whatever_the_file_s_name(onnxfit, name):
    printed = onnxfit("check", onnxfit.model(FIXABLE, name, opset=14), *TENSORRT, code=1).stdout
    onnxfit.paste(next(line for line in printed.splitlines() if "onnxfit convert" in line))
    assert len(onnxfit.files()) == 2


def test_a_batch_s_command_has_only_the_options_that_suit_its_model(onnxfit):
    models = [onnxfit.model(FIXABLE.replace("x", name), f"{name}.onnx", opset=14) for name in "ab"]
    options = ("--shape", "a:-1x4,c:1", "--dim", "batch=2,length=3", "--tensor", "y:float:[2,4] z:float:1")
    for entry in onnxfit.report("check", *models, *TENSORRT, *options, code=1)["models"]:
        assert "--dim batch=2" in step(entry, "convert")["command"]
        onnxfit.paste(step(entry, "convert")["command"])


def test_a_data_file_of_another_format_is_not_skipped_in_silence(onnxfit):
    model = onnxfit.model("(float[2] x) => (float[2] y) { y = Relu(x) }")
    for name in ("y.bin", "README.md"):
        onnxfit.write(f"data/{name}", "text")
    np.save(onnxfit.folder / "data/x.npy", np.array([1, -1], "float32"))
    warnings = onnxfit.entry("verify", model, model, "--data", "data")["warnings"]
    assert [(note["code"], note["message"].split()[0]) for note in warnings] == [("data-skipped", "data/y.bin")]
