"""Every trial so far, kept in a folder, so that a run can be stopped at any moment and goes on where it was."""

import contextlib
import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

from onnxfit._errors import InputError
from onnxfit.probe.cases import DataSet, write_case
from onnxfit.probe.example import Example
from onnxfit.probe.facts import NodeFacts


class Outcome(StrEnum):
    PASS = "pass"
    ROUNDING = "rounding"  # It differs only as far as rounding, or the range of float16, makes it.
    REFUSED = "refused"  # Also a crash or a hang.
    WRONG = "wrong"
    SOMETIMES = "sometimes"  # Wrong, and right on milder data.
    EXTREME = "extreme"  # The same, where the data has NaN, infinities or numbers beyond float32.
    DISPUTED = "disputed"  # It misses the expected numbers, and agrees with ONNX Runtime.


PASSES = (Outcome.PASS, Outcome.ROUNDING)
FAILURES = (Outcome.REFUSED, Outcome.WRONG, Outcome.SOMETIMES, Outcome.EXTREME)


@dataclass
class Trial:
    key: str
    name: str
    outcome: Outcome
    why: str = ""
    nodes: list[NodeFacts] = field(default_factory=list)  # Those that the outcome speaks for.
    real: bool = False  # They come from a whole model.

    @property
    def passed(self) -> bool:
        return self.outcome in PASSES


class Journal:
    def __init__(self, folder: Path, backend: str) -> None:
        self.folder = folder
        self.trials: dict[str, Trial] = {}
        self._path = folder / "trials.jsonl"
        folder.mkdir(parents=True, exist_ok=True)
        if not (label := folder / "backend.txt").exists() or not self._path.exists():
            label.write_text(backend)
        if label.read_text() != backend:
            raise InputError(f"{folder} holds the trials of `{label.read_text()}`. Delete it, or pass another --work.")
        for line in self._path.read_text().splitlines() if self._path.exists() else ():
            with contextlib.suppress(json.JSONDecodeError):  # The run was killed while it wrote this line.
                trial = Trial(**json.loads(line))
                self.trials[trial.key] = trial

    def add(self, trial: Trial, example: Example | None = None) -> Trial:
        """An example that failed is kept, for `onnxfit check` and for people."""
        if example and trial.outcome in FAILURES:
            write_case(self.case_of(trial), example.model, DataSet(example.inputs, example.outputs))
        with self._path.open("a") as file:
            file.write("\n" + json.dumps(asdict(trial)))
        self.trials[trial.key] = trial
        return trial

    def forget(self) -> None:
        """Drops the trials, unless one has passed."""
        if not any(trial.passed for trial in self.trials.values()):
            self.trials.clear()
            self._path.unlink(missing_ok=True)

    def case_of(self, trial: Trial) -> Path:
        return self.folder / "failures" / trial.key
