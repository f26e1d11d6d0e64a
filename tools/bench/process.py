"""Measures whole processes.

A child's peak memory is never less than its parent's, so nothing in this process may import onnx or hold a model.
"""

import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

MOST_CPU_SECONDS = 180
MOST_BYTES = 20 << 30


@dataclass(frozen=True)
class Task:
    label: str
    command: Command
    exit_codes: tuple[int, ...] = (0,)
    rounds: int = 5


@dataclass(frozen=True)
class Figures:
    label: str
    seconds: float
    cpu_seconds: float
    mib: float  # Of the largest process, where there are several.
    failure: str = ""


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.3g} s"


def limit_resources() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run_once(task: Task, scratch: Path) -> Figures:
    """It runs in a new, empty folder, once earlier writes have reached the disk."""
    os.sync()
    with tempfile.TemporaryDirectory(dir=scratch) as folder, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(task.command, cwd=folder, stdout=log, stderr=log, preexec_fn=limit_resources)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        failure = ""
        if child.returncode < 0 and cpu_seconds > MOST_CPU_SECONDS - 1:
            failure = f"stopped after {MOST_CPU_SECONDS} s"
        elif child.returncode not in task.exit_codes:
            log.seek(0)
            last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            failure = f"exit code {child.returncode}: {last_line[:100]}"
    return Figures(task.label, seconds, cpu_seconds, usage.ru_maxrss / 1024, failure)


def summarize(runs: Sequence[Figures]) -> Figures:
    if runs[-1].failure:
        return runs[-1]
    return Figures(
        runs[0].label,
        statistics.median(run.seconds for run in runs),
        statistics.median(run.cpu_seconds for run in runs),
        max(run.mib for run in runs),
    )


def compare(tasks: Sequence[Task], scratch: Path) -> list[Figures]:
    """The tasks take turns, so that a change in the machine's load touches all alike."""
    runs: list[list[Figures]] = [[] for _ in tasks]
    for turn in range(max(task.rounds for task in tasks)):
        for task, done in zip(tasks, runs, strict=True):
            if turn < task.rounds and not any(run.failure for run in done):
                done.append(run_once(task, scratch))
    return [summarize(done) for done in runs]
