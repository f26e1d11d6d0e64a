"""A toolchain that only says yes or no, and the ways in which a run can be mistyped or cut short."""

import signal
import subprocess
import time

import pytest

from . import ENVIRONMENT, check, command_line, probe

# It counts its calls. An op's name and an attribute's stand in the file as plain text.
COMPILER = 'echo >> calls; ! grep -qaE "Softsign|reflect" {}'
ARGUMENTS = ("--command", COMPILER, "--ops", "Softsign, Pad,Relu", "-o", "npu.toml")
PAD = '(float[3, 4] x) => (float[3, 6] y) <int64[4] p = {{0, 1, 0, 1}}> {{ y = Pad<mode = "{}">(x, p) }}'


def calls(folder):
    return len((folder / "calls").read_text()) if (folder / "calls").exists() else 0


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    probe(*ARGUMENTS, cwd=(folder := tmp_path_factory.mktemp("whole")))
    return folder


def test_exit_codes_make_a_table(whole_run):
    table = whole_run / "npu.toml"
    assert check(table, "(float[2] x) => (float[2] y) { y = Softsign(x) }")["status"] == "does-not-fit"
    [blocker] = check(table, PAD.format("reflect"))["blockers"]
    assert blocker["message"].startswith("Pad is refused where mode is reflect.")
    fitting = check(table, PAD.format("edge"))
    assert fitting["status"] == "fits"
    assert "without running" in fitting["evidence_phrase"]


def test_a_run_that_is_stopped_goes_on_to_the_same_table(whole_run, tmp_path):
    with subprocess.Popen(command_line(*ARGUMENTS), cwd=tmp_path, env=ENVIRONMENT, stderr=subprocess.DEVNULL) as run:
        while calls(tmp_path) < calls(whole_run) // 2 and run.poll() is None:
            time.sleep(0.005)
        run.send_signal(signal.SIGKILL)
    with open(tmp_path / "npu.probe/trials.jsonl", "a") as journal:
        journal.write('\n{"key": "cut sho')
    probe(*ARGUMENTS, cwd=tmp_path)
    assert (tmp_path / "npu.toml").read_text() == (whole_run / "npu.toml").read_text()
    assert calls(tmp_path) <= calls(whole_run) + 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--command", "compile"], "needs {}"),
        (["--command", "no-such-compiler {}"], "no-such-compiler: not found"),
        (["--runner", "gone.py"], "gone.py is neither a file"),
        (["--runner", "empty.py"], "defines no function run"),
        (["--runner", "tract", "--python", "gone"], "--python gone is not a program"),
        (["--command", "true {}", "--ops", "conv"], "no probes for conv"),
        (["--command", "true {}", "--extends", "tensort-8.2"], "tensorrt-8.2"),
        (["--command", "true {}", "--models", "empty"], "empty has no models"),
        (["--command", "true {}", "-o", "mine.toml"], "is not from this tool"),
        (["--command", "true {}", "-o", "gone/npu.toml"], "a folder that exists"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(tmp_path, arguments, message):
    (tmp_path / "empty.py").touch()
    (tmp_path / "mine.toml").write_text("ops = ['Conv']")
    assert message in probe("-o", "npu.toml", *arguments, code=2, cwd=tmp_path)
    assert (tmp_path / "mine.toml").read_text() == "ops = ['Conv']"
    assert not (tmp_path / "npu.toml").exists()


def test_a_command_that_was_mended_is_tried_afresh(tmp_path):
    arguments = ("--command", "./compile {}", "--ops", "Relu", "-o", "npu.toml")
    probe(*arguments, code=2, cwd=tmp_path)
    (tmp_path / "compile").symlink_to("/bin/true")
    assert "1 op" in probe(*arguments, cwd=tmp_path)
    assert "another --work" in probe("--command", "true {}", "-o", "npu.toml", code=2, cwd=tmp_path)
