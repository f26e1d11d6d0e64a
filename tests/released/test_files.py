"""The files that users have kept open whole."""

import json
import tarfile
import tomllib

import pytest

from . import DATA, lost, run, stored

with tarfile.open(DATA / "targets.tar.xz") as archive:
    PRINTED = {member.name: archive.extractfile(member).read().decode() for member in archive}


def test_lost_finds_what_is_missing_or_changed_and_nothing_new():
    assert lost({"a": [1, {"b": None}], "c": 2}, {"a": [1, {}], "c": 3, "d": 4}) == [".a[].b", ".c"]


def test_shards_merge(monkeypatch):
    monkeypatch.chdir(DATA)
    shards = [stored(f"shard-{index}.json") for index in (1, 2)]
    entries = {at: entry for s in shards for at, entry in zip(s["shard"]["positions"], s["models"], strict=True)}
    merged = json.loads(run("merge shard-2.json shard-1.json --format json", code=2))
    assert lost([entries[at] for at in sorted(entries)], merged["models"]) == []


def test_a_whole_report_passes_through_merge(monkeypatch):
    monkeypatch.chdir(DATA)
    assert lost(stored("verify.json"), json.loads(run("merge verify.json --format json", code=3))) == []


@pytest.mark.parametrize("name", PRINTED)
def test_a_printed_target_opens_and_a_file_can_lift_each_of_its_limits(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.toml").write_text(PRINTED[name])
    old = tomllib.loads(PRINTED[name])
    assert lost(old, tomllib.loads(run("targets old.toml"))) == []

    limits = sorted({limit["id"] for limit in old.get("limit", [])})
    (tmp_path / "lifting.toml").write_text(f'extends = "{name}"\nlift = {json.dumps(limits)}\n')
    printed = run("targets lifting.toml")
    assert [limit for limit in limits if f'\nid = "{limit}"' in printed] == []


def test_a_target_that_extends_another(zoo):
    board = tomllib.loads(run("targets board.toml"))
    assert "MyNms" in board["plugins"] and "BatchedNMS_TRT" not in board["plugins"]
    assert "Einsum" not in {op.split()[0] for op in board["ops"]}
    assert "small-kernels" in {limit["id"] for limit in board["limit"]}
    (zoo / "both.toml").write_text('all_of = ["board.toml", "opset-11"]')
    run("check fits.onnx --target both.toml --fail-on unfixable")
