"""The commands that the pages and --help show."""

import functools
import importlib.util
import re
import shutil
from typing import NamedTuple

import pytest

from . import FENCE, PAGES, ROOT, read, succeed

RUN = {"onnxfit", "cp", "python"}
# Every other program must be listed here, so that no command is left out unnoticed.
NOT_RUN = {
    "./dev": "It builds, or takes minutes. What it names is looked up instead.",
    "dot": "It needs Graphviz.",
    "pip": "tests/package installs the wheel.",
}
RUN_BY_THE_PACKAGE_TESTS = ("docs/install.md", "docs/library.md")
COMMANDS = ("convert", "check", "split", "verify", "merge", "targets", "rules")


class Step(NamedTuple):
    command: str
    shown: str = ""


def steps_of(text):
    """In the page's order. A block that starts with its file's name is a step that writes the file."""
    for block in re.finditer(rf"{FENCE.pattern}|^ {{4}}((?:\./dev|onnxfit) [^\n]*)", text, FENCE.flags):
        language, body, indented = block.groups()
        if indented:
            yield Step(indented)
        elif language == "sh":
            yield from (Step(line) for line in body.replace("\\\n", "").splitlines() if line and line[0] != "#")
        elif language == "console":
            for part in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                yield Step(*part.split("\n", 1))
        elif language in ("toml", "text") and (name := re.match(r"# (\S+\.\w+)\n", body)):
            yield Step(f"cp /dev/stdin {name[1]} <<'END'\n{body}END")


def shows(shown, printed):
    """Lines may be wrapped anywhere, and a line of three dots stands for any others."""
    pieces = [" ".join(piece.split()) for piece in re.split(r"^ *\.\.\.$", shown, flags=re.MULTILINE)]
    return re.fullmatch(".*".join(map(re.escape, pieces)), " ".join(printed.split())) is not None


def look_up_dev(words):
    assert f"\n  {words[1]} " in read("dev")
    if words[1] == "test" and len(words) > 2:
        assert any(re.search(words[2], suite.parent.name) for suite in ROOT.glob("tests/*/CMakeLists.txt"))
    if "-m" in words:
        assert importlib.util.find_spec(words[words.index("-m") + 1])


@functools.cache
def help_of(command):
    return succeed(f"onnxfit {command} --help")


def test_shown_output_must_be_whole_and_in_order():
    assert shows("a b\n  c\n", "a\nb c") and shows("...\nb\n  ...\nd\n", "a b c d")
    assert not shows("a\nb\n", "a b c") and not shows("b\n...\na\n", "a b")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in RUN_BY_THE_PACKAGE_TESTS and [*steps_of(read(page))]]
)
def test_a_page_runs_from_top_to_bottom_and_prints_what_it_shows(page, tmp_path):
    shutil.copytree(ROOT / "models", tmp_path / "models", ignore=shutil.ignore_patterns("model.*.onnx*"))
    (tmp_path / "docs").mkdir()
    for command, shown in steps_of(read(page)):
        command = re.sub(r"^\./dev run ", "onnxfit ", command)
        words = command.partition(" #")[0].split()
        if words[0] not in RUN:
            assert words[0] in NOT_RUN, f"say in this file whether `{words[0]}` can be run"
            if words[0] == "./dev":
                look_up_dev(words)
            continue
        printed = succeed(command, tmp_path, codes=(0, 1) if shown else (0,))  # A report shows that it does not fit.
        assert not shown or shows(shown, printed), f"{command} prints:\n{printed}"


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_prose_and_recipes_have_the_options_that_they_are_given(page):
    pattern = rf"onnxfit ({'|'.join(COMMANDS)}) ([^`\n]*)"
    for command, arguments in re.findall(pattern, read(page).replace("\\\n", "")):
        known = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", help_of(command))
        assert [option for option in re.findall(r"(?<!\S)--?[a-z][a-z-]*", arguments) if option not in known] == []


def test_the_readme_tests_as_ci_does():
    assert Step("./dev test") in steps_of(read("README.md")) and "\n./dev test\n" in read(".ci/run")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_examples_in_the_help_run(command, tmp_path):
    movenet = ROOT / "models/gathernd-movenet-tf2onnx18"
    shutil.copytree(movenet, tmp_path / "samples")
    shutil.copytree(movenet, tmp_path / "zoo")
    for name in ("model.onnx", "model.onnxjs.onnx", "optimized.onnx"):
        shutil.copy(movenet / "model.onnx", tmp_path / name)
    shutil.copy(ROOT / "models/bert-classifier-torch16/model.onnx", tmp_path / "bert.onnx")
    shutil.copy(ROOT / "models/detector-ssd-torch2/model.onnx", tmp_path / "detector.onnx")
    (tmp_path / "zoo.toml").write_text('format = 1\ntarget = "tensorrt-8.2"\noutput = "out"\n[[model]]\npath = "zoo"')
    if command == "merge":
        for i in (1, 2):
            succeed(f"onnxfit check --manifest zoo.toml --shard {i}/2 --report shard-{i}.json", tmp_path)

    examples = re.findall(r"^  (onnxfit .*)", help_of(command).partition("Examples:")[2], re.MULTILINE)
    assert examples
    for example in examples:
        succeed(example, tmp_path, codes=(0, 1) if example.startswith("onnxfit check") else (0,))
