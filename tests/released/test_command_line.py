import json
import re
from pathlib import Path

import pytest

from . import lost, run, stored

NAMES = stored("names.json")
TRT = "--target tensorrt-7.2"


@pytest.mark.parametrize("command", NAMES["flags"])
def test_a_command_has_its_flags(command):
    listed = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", run(f"{command} --help").partition("Examples:")[0])
    assert set(NAMES["flags"][command].split()) - set(listed) == set()


REWRITING = """--shape x:2x4 --dim batch=2 --inputs x --outputs y --opset 11 --allow-retype --exact --allow-op my::Op
    --deny-op Abs --disable-rule abs --tensor y:float:2x4 --assume-known-opset --format text --report r.md -v"""
VERIFYING = "--data inputs.npz --rtol 1e-3 --atol 0.001 --seed 5 --require-verified"
MANY = "-j 1 --timeout 100.5 --shard 1/1"


@pytest.mark.parametrize(
    ("code", "line", "written"),
    [
        (0, f"convert fixable.onnx {TRT} -o o.onnx --partial {REWRITING} {VERIFYING} {MANY}", "o.onnx r.md"),
        (0, f"check fixable.onnx {TRT} --fail-on unfixable {REWRITING} {MANY}", "r.md"),
        (0, f"split fixable.onnx {TRT} --output p {REWRITING} {VERIFYING}", "p/target.onnx p/split.json r.md"),
        (
            0,
            f"verify fits.onnx fits.onnx {VERIFYING} --report r.txt --report r.xml --report r.dot",
            "r.txt r.xml r.dot",
        ),
        (0, "convert fixable.onnx -t trt-7.2 --no-verify", "fixable.tensorrt-7.2.onnx"),
        (0, f"convert fits.onnx fixable.onnx {TRT} -o out --no-verify --jobs 2", "out/fits.onnx out/fixable.onnx"),
        (0, f"convert fixable.onnx {TRT} -o fixable.onnx --no-verify", ""),
        (0, "check fits.onnx --target tensorrt-7.*,ort-1.7 --fail-on any", ""),
        (0, "--version", ""),
        (1, f"check fixable.onnx {TRT}", ""),
        (1, f"convert blocked.onnx {TRT}", ""),
        (1, f"convert blocked.onnx {TRT} --partial -o o.onnx", "o.onnx"),
        (2, f"check missing.onnx {TRT}", ""),
        (2, "check fits.onnx --target no-such-backend", ""),
        (2, f"check fits.onnx {TRT} --no-such-flag", ""),
        (3, "verify fits.onnx other.onnx", ""),
        (4, f"convert fits.onnx {TRT} -o other.onnx/o.onnx", ""),
    ],
)
def test_a_line_exits_with_its_code_and_writes_its_files(zoo, code, line, written):
    before = set(zoo.rglob("*.*"))
    run(line, code)
    assert {str(path.relative_to(zoo)) for path in set(zoo.rglob("*.*")) - before} == set(written.split())


@pytest.mark.parametrize(
    ("format", "start"),
    [("text", "fits.onnx fits"), ("json", "{"), ("markdown", "#"), ("junit", "<?xml"), ("dot", "digraph")],
)
def test_the_formats(zoo, format, start):
    assert run(f"check fits.onnx {TRT} --format {format}").startswith(start)


@pytest.mark.parametrize("listing", ["targets", "rules"])
def test_a_listing_has_its_names_and_fields(listing):
    entries = json.loads(run(f"{listing} --format json"))
    assert set(NAMES[listing].split()) - {entry["name"] for entry in entries} == set()
    assert [entry["name"] for entry in entries if set(NAMES["fields"][listing].split()) - set(entry)] == []


def test_the_other_spellings_of_targets(zoo):
    report = json.loads(run(f"check fits.onnx --format json --target {','.join(NAMES['spellings'])}"))
    assert {entry["target"] for entry in report["models"]} == set(NAMES["spellings"].values())


def fields(value, path=""):
    """Each field with its type. A null and the items of a list that is empty do not show."""
    if isinstance(value, dict):
        return {field for key in value for field in fields(value[key], f"{path}.{key}")} | {path}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")} | {f"{path}[]"}
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {path} if value is None else {path, f"{path}: {kind}"}


def outcomes(report):
    keys = ("path", "target", "output", "status", "exit_code", "known_not_to_fit")
    return [report["schema"], report["command"], *([entry[key] for key in keys] for entry in report["models"])]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("shard-1.json", "convert --manifest zoo.toml --shard 1/2"),
        ("shard-2.json", "convert --manifest zoo.toml --shard 2/2"),
        ("verify.json", "verify fits.onnx other.onnx"),
    ],
)
def test_a_run_gives_the_same_outcomes_in_the_same_fields(zoo, name, line):
    old = stored(name)
    new = json.loads(run(f"{line} --format json", old["exit_code"]))
    assert outcomes(new) == outcomes(old) and lost(old.get("shard"), new.get("shard")) == []
    assert fields(old) - fields(new) == set()


def test_split_json_has_the_same_fields_and_replaces_an_old_one(zoo):
    old = stored("split.json")
    Path("parts").mkdir()
    Path("parts/split.json").write_text(json.dumps(old))
    run(f"split blocked.onnx {TRT} -o parts")
    new = json.loads(Path("parts/split.json").read_text())
    assert fields(old) - fields(new) == set()
    assert set(lost(old, new)) <= {".tool_version", ".parts[].work"}
