"""The target that a measured one extends. What that refuses already is neither tried nor explained again."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onnxfit.probe.example import Example
from onnxfit.probe.journal import Journal, Outcome, Trial
from onnxfit.probe.program import Entry, Onnxfit


@dataclass(frozen=True)
class Base:
    onnxfit: Onnxfit
    target: str | None  # A name, or a file's path.
    version: str = ""  # That at which it is read, if it has limits for several.

    def _check(self, models: Sequence[Path]) -> list[Entry]:
        return self.onnxfit.run("check", models, ["--target", str(self.target), "--exact"])

    def accepted(self, examples: Sequence[Example]) -> list[Example]:
        if not self.target or not examples:
            return list(examples)
        with tempfile.TemporaryDirectory() as folder:
            models = [Path(folder, f"{i}.onnx") for i in range(len(examples))]
            for example, path in zip(examples, models, strict=True):
                path.write_bytes(example.model.SerializeToString())
            entries = self._check(models)
        return [example for example, entry in zip(examples, entries, strict=True) if entry["status"] == "fits"]

    def unforeseen(self, failures: Sequence[Trial], journal: Journal) -> list[Trial]:
        """A warning is enough for a fault that needs particular data."""
        if not self.target or not failures:
            return list(failures)
        entries = self._check([journal.case_of(trial) / "model.onnx" for trial in failures])
        return [
            trial
            for trial, entry in zip(failures, entries, strict=True)
            if entry["status"] == "fits"
            and not (trial.outcome in (Outcome.SOMETIMES, Outcome.EXTREME) and entry["warnings"])
        ]
