"""Converts one exported case for each target, and measures the results."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from onnxfit.probe.cases import Case, DataSet
from onnxfit.probe.program import Entry, Onnxfit, reason
from onnxfit.probe.runner import Array, Feed, Refusal, Runner
from tools.harness.backends import BACKENDS

REAL_BACKEND = "onnxruntime-1.7"
TARGETS = ("tensorrt-8.0", "tensorrt-7.2", REAL_BACKEND)
TOLERANCE = 1e-3
LEAST_ROUNDS, MOST_ROUNDS = 3, 20
ENOUGH_SECONDS = 2


@dataclass
class Row:
    case: str
    target: str
    nodes_before: int | None
    nodes_after: int | None
    assumptions: list[str]
    verification: str
    problem: str | None
    error_on_backend: float | None = None
    time_ratio: float | None = None


def row_of(name: str, target: str, entry: Entry) -> Row:
    before = entry.get("before") or {}
    after = entry.get("after") or before
    assumptions = sorted({assumption["code"] for assumption in entry.get("assumptions", [])})
    verification = entry.get("verification", {"status": "skipped"})
    problem = None
    if entry["status"] != "fits":
        problem = reason(entry)
    elif verification["status"] != "passed":
        problem = verification["message"]
    return Row(name, target, before.get("nodes"), after.get("nodes"), assumptions, verification["status"], problem)


def relative_error(got: Array, expected: Array) -> float:
    """The largest difference, over the largest expected magnitude. It is infinite for another shape or a NaN."""
    if got.shape != expected.shape or np.isnan(got).any():
        return float("inf")
    return float(np.abs(got - expected).max() / np.abs(expected).max())


def confirm_on_backend(row: Row, model: Path, data_sets: Sequence[DataSet]) -> None:
    try:
        with Runner(BACKENDS[row.target]) as runner:
            runs = runner.run(onnx.load(model).SerializeToString(), [data.inputs for data in data_sets])
    except Refusal as error:
        row.problem = f"the backend refuses it: {error}"
        return
    row.error_on_backend = max(
        relative_error(got, expected)
        for outputs, data in zip(runs, data_sets, strict=True)
        for got, expected in zip(outputs, data.outputs, strict=True)
    )
    if row.error_on_backend > TOLERANCE:
        row.problem = "the backend's numbers are not PyTorch's"


def best_times(models: Sequence[Path], feed: Feed) -> list[float]:
    """The models take turns on this thread, whose CPU time is measured, so other load matters little."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    sessions = [onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"]) for model in models]

    def seconds(session: onnxruntime.InferenceSession) -> float:
        start = time.thread_time()
        session.run(None, feed)
        return time.thread_time() - start

    rounds: list[list[float]] = []
    while len(rounds) < LEAST_ROUNDS or (len(rounds) < MOST_ROUNDS and sum(map(sum, rounds)) < ENOUGH_SECONDS):
        rounds.append([seconds(session) for session in sessions])
    return [min(times) for times in zip(*rounds, strict=True)]


def measure(onnxfit: Onnxfit, name: str, case: Case) -> list[Row]:
    data_sets = case.data_sets()
    with tempfile.TemporaryDirectory() as work:
        rows, converted = [], []
        for target in TARGETS:
            output = Path(work) / f"{target}.onnx"
            [entry] = onnxfit.run("convert", [case.model], ["--target", target, "--data", case.folder, "-o", output])
            rows.append(row := row_of(name, target, entry))
            if entry["status"] == "fits":
                converted.append((row, output))
                if target == REAL_BACKEND:
                    confirm_on_backend(row, output, data_sets)
        original, *times = best_times([case.model, *(output for _, output in converted)], data_sets[-1].inputs)
    for (row, _), seconds in zip(converted, times, strict=True):
        row.time_ratio = seconds / original
    return rows
