"""Workers, progress, the closing tables and shards."""

import contextlib
import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest
from cases import FITS, FIXABLE, TENSORRT, codes

NON_ZERO = "(float[4] x) => (int64[1, n] y) { y = NonZero(x) }"
COMPRESS = "(float[4] x, bool[4] keep) => (float[n] y) { y = Compress(x, keep) }"
TWO_BLOCKERS = "(float[4] x) => (float[m] y, int64[1, n] z) { y = Unique(x)\n z = NonZero(x) }"
# Converted at once, after which ONNX Runtime would take days to verify it.
ENDLESS = """(float[1] x) => (float[1] y) <int64 trips = {1000000000000}, bool go = {1}> {
  y = Loop(trips, go, x) <body = b (int64 i, bool c, float[1] a) => (bool d, float[1] z) { d = Identity(c)
    z = Sin(a) }>
}"""
ON_ENDLESS = ("convert", "zoo", "--target", "opset-13", "-o", "out", "--opset", "12")


def mixed_zoo(onnxfit):
    onnxfit.export(FIXABLE, "zoo/a/fixable.onnx")
    onnxfit.write("zoo/b/empty.onnx", "")
    for name, graph in {"c": NON_ZERO, "d": TWO_BLOCKERS, "e": COMPRESS, "f": FITS, "g": NON_ZERO}.items():
        onnxfit.model(graph, f"zoo/{name}.onnx")


def zoo_with_an_endless_model(onnxfit):
    for name, graph in {"a": ENDLESS, "b": FITS, "c": FITS}.items():
        onnxfit.model(graph, f"zoo/{name}.onnx")


def written(onnxfit):
    return [name for name in onnxfit.files() if name.startswith("out/")]


def children(parent):
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{parent}\n" in status.read_text():
                found.append(int(status.parent.name))
    return found


def is_running(process):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return False


def eventually(probe):
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextlib.contextmanager
def stuck_run(onnxfit):
    """The program, its one worker, and the process in which that worker runs the endless model."""
    zoo_with_an_endless_model(onnxfit)
    command = [onnxfit.binary, *ON_ENDLESS, "--jobs", "1", "--format", "json"]
    with subprocess.Popen(command, cwd=onnxfit.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        try:
            (worker,) = eventually(lambda: children(run.pid))
            yield run, worker, eventually(lambda: children(worker))[0]
        finally:
            run.kill()


@pytest.mark.parametrize(("how", "cause"), [(signal.SIGKILL, "killed.*memory"), (signal.SIGSEGV, "crashed")])
def test_a_worker_that_dies_costs_one_model(onnxfit, how, cause):
    with stuck_run(onnxfit) as (run, worker, _):
        os.kill(worker, how)
        report = json.loads(run.communicate(timeout=60)[0])
    onnxfit.validator.validate(report)
    assert run.returncode == 4
    assert [entry["status"] for entry in report["models"]] == ["error", "fits", "fits"]
    assert re.match(rf"zoo/a\.onnx: .*{cause}", report["models"][0]["error"])
    assert written(onnxfit) == ["out/b.onnx", "out/c.onnx"]


def test_a_model_that_times_out_costs_only_itself(onnxfit):
    zoo_with_an_endless_model(onnxfit)
    onnxfit.write("out/a.onnx", "older")
    manifest = 'format = 1\n[[model]]\npath = "zoo"\n[[model]]\npath = "zoo/a.onnx"\ntimeout = 0.5\n'
    arguments = ("--manifest", onnxfit.write("zoo.toml", manifest), "-t", "opset-13", "--opset", "12", "-o", "all")
    a, b, c = onnxfit.report("convert", *arguments, "--jobs", "2", code=4)["models"]
    assert "timed out after 0.5 s" in a["error"] and (b["status"], c["status"]) == ("fits", "fits")
    assert sorted(os.listdir(onnxfit.folder / "all/opset-13/zoo")) == ["b.onnx", "c.onnx"]

    alone = onnxfit.entry("convert", "zoo/a.onnx", *ON_ENDLESS[2:], "--timeout", "0.2", code=4)
    assert "--timeout" in alone["error"] and codes(alone["warnings"]) == ["stale-output"]
    assert written(onnxfit) == ["out/a.onnx"] and onnxfit.read("out/a.onnx") == b"older"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_ended_leaves_no_process_and_no_file(onnxfit, how):
    with stuck_run(onnxfit) as (run, worker, runtime):
        run.send_signal(how)
        assert run.wait(timeout=60) == -how
        assert how == signal.SIGKILL or not is_running(worker)
    eventually(lambda: not is_running(worker) and not is_running(runtime))
    assert written(onnxfit) == []


def test_reports_and_models_are_the_same_for_any_number_of_jobs(onnxfit):
    mixed_zoo(onnxfit)
    results = []
    for jobs in (1, 4):
        reports = [f"--report=r.{extension}" for extension in ("json", "xml", "md")]
        done = onnxfit("convert", "zoo", *TENSORRT, "--no-verify", "-o", "out", "--jobs", jobs, *reports, code=2)
        results.append([done.stdout, *map(onnxfit.read, ["r.json", "r.xml", "r.md", "out/a/fixable.onnx"])])
    assert results[0] == results[1]
    paths = [entry["path"] for entry in json.loads(results[1][1])["models"]]
    assert paths == sorted(paths) and len(paths) == 7


def test_a_log_gets_a_line_for_each_model_and_a_terminal_a_bar(onnxfit):
    for name in ["a", "b\x1b[2J" + "long" * 20, "c"]:
        onnxfit.model(FITS, f"zoo/{name}.onnx")
    log = onnxfit("check", "zoo", *TENSORRT).stderr
    assert [line[:5] for line in log.splitlines()] == ["[1/3]", "[2/3]", "[3/3]"] and "\x1b" not in log

    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    onnxfit("check", "zoo", *TENSORRT, stderr=terminal, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while block := os.read(reader, 1 << 16):
            shown += block
    os.close(reader)
    frames = shown.decode().replace("\x1b[K", "").split("\r")
    assert re.match(r"\[-+\] 0/3", frames[1]) and re.match(r"\[#+\] 3/3", frames[-2]) and frames[-1] == ""
    assert all(len(frame) < 60 and frame.isprintable() for frame in frames)


def test_the_report_ends_with_models_by_target_and_the_ranked_blockers(onnxfit):
    mixed_zoo(onnxfit)
    text = onnxfit("check", "zoo", "--target", "tensorrt-7.2,opset-13", code=2).stdout
    rows = [re.split(r"  +", line.strip()) for line in text[text.index("7 models for 2 targets") :].splitlines()]
    assert [cell.split()[0] for cell in rows[2]] == ["model", "tensorrt-7.2", "opset-13"]
    assert ["zoo/a/fixable.onnx", "fits after convert", "fits"] in rows and [
        "zoo/e.onnx",
        "does not fit",
        "fits",
    ] in rows
    assert [row[:5] for row in rows[-5:]] == [
        ["NonZero", "tensorrt-7.2", "3", "2", "cannot"],
        ["Compress", "tensorrt-7.2", "1", "1", "cannot"],
        ["Unique", "tensorrt-7.2", "1", "0", "cannot"],
        ["GatherND", "tensorrt-7.2", "1", "0", "removes it"],
        ["opset", "tensorrt-7.2", "1", "0", "removes it"],
    ]


def run_shard(onnxfit, shard, *arguments):
    name = f"shard-{shard.replace('/', '-of-')}.json"
    command = [onnxfit.binary, *arguments, "--shard", shard, "--report", name]
    code = subprocess.run(command, cwd=onnxfit.folder, capture_output=True, timeout=120).returncode
    report = json.loads(onnxfit.read(name))
    onnxfit.validator.validate(report)
    assert report["exit_code"] == code
    return name, {entry["path"] for entry in report["models"]}


@pytest.mark.parametrize("count", [3, 8])
def test_merged_shards_give_the_report_of_one_run(onnxfit, count):
    mixed_zoo(onnxfit)
    check = ("check", "zoo", "--target", "tensorrt-8.6,opset-9", "--fail-on", "unfixable")
    names, models = zip(*[run_shard(onnxfit, f"{i}/{count}", *check) for i in range(count, 0, -1)], strict=True)
    assert sum(map(len, models)) == 7 and max(map(len, models)) - min(map(len, models)) == 1

    extensions = ("json", "xml", "md")
    whole = onnxfit(*check, *[f"--report=whole.{each}" for each in extensions], code=2)
    merged = onnxfit("merge", *names, *[f"--report=merged.{each}" for each in extensions], code=2)
    assert merged.stdout == whole.stdout
    assert [onnxfit.read(f"merged.{each}") for each in extensions] == [
        onnxfit.read(f"whole.{each}") for each in extensions
    ]


def test_a_shard_does_not_depend_on_where_the_zoo_is_kept(onnxfit):
    for name in "abcdefgh":
        onnxfit.model(FITS, f"here/{name}.onnx")
        onnxfit.model(FITS, f"over/there/{name}.onnx")
    shards = [run_shard(onnxfit, "1/2", "check", zoo, "-t", "opset-13")[1] for zoo in ("here", "over/there")]
    assert {Path(path).name for path in shards[0]} == {Path(path).name for path in shards[1]}


def test_merge_refuses_what_is_not_one_whole_run(onnxfit):
    for name in "abc":
        onnxfit.model(FITS, f"zoo/{name}.onnx")
    check = ("check", "zoo", "-t", "opset-13")
    first, second = (run_shard(onnxfit, f"{i}/2", *check)[0] for i in (1, 2))

    def refusal(*names):
        return onnxfit("merge", *names, code=2).stderr

    assert "lacks 2/2" in refusal(first)
    assert "both shard 1/2" in refusal(first, second, first)
    report = onnxfit.read(second).decode()
    for text, cause in [
        (report[:-20], "not a whole JSON report"),
        ("[]", "not a whole JSON report"),
        (report.replace('"schema": 1', '"schema": 2'), "schema 1"),
        (report.replace('"check"', '"convert"'), "different commands"),
        (report.replace('"index": 2', '"index": 3'), "does not add up"),
    ]:
        assert re.search(f"bad.json.*{cause}", refusal(first, onnxfit.write("bad.json", text)))
    onnxfit.model(FITS, "zoo/late.onnx")
    assert "the same models" in refusal(first, run_shard(onnxfit, "2/2", *check)[0])


def test_whole_reports_merge_end_to_end(onnxfit):
    model = onnxfit.model(NON_ZERO)
    onnxfit("check", model, *TENSORRT, "--report", "a.json", code=1)
    onnxfit("check", model, "-t", "opset-13", "--report", "b.json")
    merged = onnxfit.report("merge", "b.json", "a.json", code=1)["models"]
    assert [entry["target"] for entry in merged] == ["opset-13", "tensorrt-7.2"]


@pytest.mark.parametrize(
    "option",
    [
        "--jobs=0",
        "--jobs=many",
        "--timeout=0",
        "--timeout=nan",
        "--timeout=5m",
        "--shard=0/2",
        "--shard=3/2",
        "--shard=2",
    ],
)
def test_a_senseless_number_is_wrong_usage(onnxfit, option):
    assert option.replace("=", " ") in onnxfit("check", onnxfit.model(FITS), *TENSORRT, option, code=2).stderr


def test_no_model_is_written_over_the_file_that_another_links_to(onnxfit):
    onnxfit.model(FITS, "zoo/a.onnx")
    onnxfit.model(NON_ZERO, "out/a.onnx")
    (onnxfit.folder / "zoo/b.onnx").symlink_to("../out/a.onnx")
    assert "over another input" in onnxfit("convert", "zoo", *TENSORRT, "-o", "out", code=2).stderr
