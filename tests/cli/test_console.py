import fcntl
import gzip
import json
import os
import pty
import re
import resource
import struct
import termios
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest
from cases import FITS, TENSORRT, UNFIXABLE

ROOT = Path(__file__).resolve().parents[2]
REAL = (ROOT / "models/bert-classifier-torch16/model.onnx").read_bytes()
BAD_FILES = {
    "empty": (b"", "empty"),
    "truncated": (REAL[: len(REAL) // 2], "truncated|cut"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "LFS"),
    "html": (b"<!DOCTYPE html><html></html>", "HTML"),
    "gzip": (gzip.compress(REAL), "gzip"),
    "huge-length": (b"\x08\x06\x3a\xff\xff\xff\xff\x07", "truncated|cut"),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_gets_one_line_that_names_it_and_the_cause(onnxfit, kind):
    content, cause = BAD_FILES[kind]
    done = onnxfit("convert", onnxfit.write("bad.onnx", content), *TENSORRT, code=2, preexec_fn=cap_memory)
    assert re.fullmatch(rf"onnxfit: error: bad\.onnx.*({cause}).*\n", done.stderr)
    assert done.stdout == ""
    assert onnxfit.files() == ["bad.onnx"]


def test_running_out_of_memory_is_an_error_and_no_crash(onnxfit):
    nodes = onnx.GraphProto(node=[onnx.NodeProto(op_type="Abs")] * 1000)
    more = onnx.ModelProto(graph=nodes).SerializeToString()  # Messages that follow each other are merged.
    path = onnxfit.write("many.onnx", REAL + more * 3000)
    done = onnxfit("check", path, *TENSORRT, code=4, preexec_fn=cap_memory)
    assert "too little memory" in done.stderr


def test_an_unreadable_model_still_gives_json(onnxfit):
    entry = onnxfit.entry("check", "missing.onnx", *TENSORRT, code=2)
    assert entry["status"] == "error" and "missing.onnx" in entry["error"]
    assert (
        len(onnxfit("check", "missing.onnx", "-t", "tensorrt-*", "--format", "json", code=2).stderr.splitlines()) == 1
    )


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("", "--help"),
        ("convret model.onnx", "'convert'"),
        ("convert model.onnx", "--target"),
        ("convert model.onnx --traget onnxjs", "'--target'"),
        ("convert model.onnx -t tensrort-7.2", "tensorrt-7.2"),
        ("convert model.onnx -t onnxjs,tensorrt-7.2", "one target"),
        ("convert model.onnx -t tensorrt-7.2 --opset 13", "to 11"),
        ("convert model.onnx -t tensorrt-7.2 --opset eleven", "--opset"),
        ("convert model.onnx -t tensorrt-7.2 --shape xx:1x4", "'x'"),
        ("convert model.onnx -t tensorrt-7.2 --shape x:1x5", "axis 1"),
        ("convert model.onnx -t tensorrt-7.2 --shape 1x4", "NAME:SIZES"),
        ("convert model.onnx -t tensorrt-7.2 --dim bacth=1", "'batch'"),
        ("convert model.onnx -t tensorrt-7.2 --disable-rule gather_nd", "'gather-nd'"),
        ("convert model.onnx -t tensorrt-7.2 --no-verify --require-verified", "contradicts"),
        ("convert model.onnx -t tensorrt-7.2 --rtol=-1", "--rtol"),
        ("convert model.onnx -t tensorrt-7.2 --data nowhere", "nowhere"),
        ("convert model.onnx -t tensorrt-7.2 --report out.pdf", ".json"),
        ("check model.onnx -t tensorrt-7.2 --format yaml", "junit"),
        ("check model.onnx -t tensorrt-7.2 --fail-on never", "unfixable"),
        ("verify model.onnx", "verify --help"),
        ("rules gathernd", "'gather-nd'"),
    ],
)
def test_wrong_usage_gets_one_line_with_the_way_out(onnxfit, arguments, hint):
    onnxfit.model(FITS)
    done = onnxfit(*arguments.split(), code=2)
    assert len(done.stderr.splitlines()) == 1 and hint in done.stderr
    assert onnxfit.files() == ["model.onnx"]


def test_report_files_follow_their_extensions_and_keep_names_as_text(onnxfit):
    name = "\x1b[2J<b>&\n]]>\u5c64"
    model = onnxfit.model(
        "(float[4] x) => (int64[1, n] y) { y = NonZero(x) }", edit=lambda m: setattr(m.graph.node[0], "name", name)
    )
    reports = [f"--report=reports/r.{extension}" for extension in ("txt", "json", "md", "xml")]
    done = onnxfit("check", model, *TENSORRT, *reports, code=1)

    assert onnxfit.read("reports/r.txt").decode() == done.stdout and "\x1b" not in done.stdout
    assert json.loads(onnxfit.read("reports/r.json"))["models"][0]["blockers"][0]["node"] == name
    assert b"\\<b\\>" in onnxfit.read("reports/r.md")
    failure = ElementTree.fromstring(onnxfit.read("reports/r.xml")).find("testsuite/testcase/failure")
    assert "\\x1b[2J<b>&\\x0a]]>\u5c64" in failure.text


def test_a_report_that_cannot_be_written_fails_the_run(onnxfit):
    done = onnxfit("check", onnxfit.model(FITS), *TENSORRT, "--report", "model.onnx/r.json", code=4)
    assert "fits" in done.stdout and "r.json" in done.stderr


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_and_wrapping(onnxfit, no_color):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    onnxfit("check", onnxfit.export(UNFIXABLE), *TENSORRT, code=1, stdout=terminal, env=environment)
    text = os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(terminal)
    assert ("\x1b[" in text) == (not no_color)
    prose = [line for line in re.sub(r"\x1b\[[0-9;]*m", "", text).splitlines() if "onnxfit convert" not in line]
    assert max(map(len, prose)) <= 60


def test_a_reader_that_has_gone_is_no_error_but_a_full_disk_is(onnxfit):
    reader, writer = os.pipe()
    os.close(reader)
    assert onnxfit("check", onnxfit.export(UNFIXABLE), *TENSORRT, code=1, stdout=writer).stderr == ""
    os.close(writer)
    with open("/dev/full", "w") as full:
        assert "standard output" in onnxfit("rules", code=4, stdout=full).stderr


def test_the_trace_stays_out_of_the_report(onnxfit):
    done = onnxfit("convert", onnxfit.model(FITS), *TENSORRT, "--opset", "9", "-v", "--format", "json")
    assert json.loads(done.stdout)["exit_code"] == 0 and "writing model.tensorrt-7.2.onnx" in done.stderr


@pytest.mark.parametrize("command", ["convert", "check", "split", "verify", "merge", "targets", "rules"])
def test_help_has_examples_and_the_manual_has_every_option(onnxfit, command):
    text = onnxfit(command, "--help").stdout
    assert f"Examples:\n  onnxfit {command}" in text
    manual = (ROOT / "docs/command-line.md").read_text()
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


def test_the_version_names_our_libraries(onnxfit):
    assert re.fullmatch(
        r"onnxfit [\d.]+\nlibonnx [\d.]+, up to opset \d+\nONNX Runtime [\d.]+\n", onnxfit("--version").stdout
    )


def test_targets_are_listed_and_a_printed_one_can_be_used(onnxfit):
    names = [target["name"] for target in json.loads(onnxfit("targets", "--format", "json").stdout)]
    assert {"tensorrt-7.2", "onnxjs", "onnxruntime-1.7", "opset-9"} <= set(names)
    assert set(names) <= set(re.split(r"[ ,\n]+", onnxfit("targets").stdout))
    onnxfit.write("copy.toml", onnxfit("targets", "trt-7.2").stdout)
    entry = onnxfit.entry("check", onnxfit.export(UNFIXABLE), "--target", "copy.toml", code=1)
    assert "NonZero" in [blocker["op"] for blocker in entry["blockers"]]


def test_rules_are_listed_and_explained(onnxfit):
    rules = json.loads(onnxfit("rules", "--format", "json").stdout)
    listing = onnxfit("rules").stdout
    assert rules and all(rule["summary"] in listing for rule in rules)
    assert rules[0]["details"].strip() in onnxfit("rules", rules[0]["name"]).stdout


def test_the_page_of_rules_is_current(onnxfit):
    page = onnxfit("rules", "--format", "markdown").stdout
    assert (ROOT / "docs/rules.md").read_text() == page, "run: ./dev run rules --format markdown > docs/rules.md"
