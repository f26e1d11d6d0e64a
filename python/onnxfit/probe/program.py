"""Calls the onnxfit program, on many models at a time."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onnxfit._errors import Error, InputError

Entry = dict[str, Any]  # One of the JSON report's "models".
MODELS_PER_CALL = 200
SECONDS = 600


@dataclass(frozen=True)
class Onnxfit:
    program: Path

    def run(self, command: str, models: Sequence[Path], options: Sequence[str | Path]) -> list[Entry]:
        """An entry for each model, in order. One that brings the program down gets the status "crash"."""
        if not self.program.is_file():
            raise Error(f"{self.program} is not there. Build it with `./dev build`, or pass --onnxfit.")
        batches = (models[i : i + MODELS_PER_CALL] for i in range(0, len(models), MODELS_PER_CALL))
        return [entry for batch in batches for entry in self._run_batch(command, batch, options)]

    def _run_batch(self, command: str, models: Sequence[Path], options: Sequence[str | Path]) -> list[Entry]:
        arguments = [self.program, command, *models, *options, "--format", "json"]
        try:
            done = subprocess.run(arguments, capture_output=True, text=True, timeout=SECONDS, check=False)
            entries = {entry["path"]: entry for entry in json.loads(done.stdout)["models"]}
            return [entries[str(model)] for model in models]
        except subprocess.TimeoutExpired:
            why = "no answer in time"
        except (json.JSONDecodeError, KeyError):
            why = f"exit code {done.returncode}: {done.stderr.strip()[-300:]}"
            if done.returncode == 2:  # Wrong usage, such as an unknown target.
                raise InputError(done.stderr.replace("onnxfit: error: ", "").strip()) from None
        if len(models) == 1:
            return [{"status": "crash", "error": why}]
        half = len(models) // 2
        return self._run_batch(command, models[:half], options) + self._run_batch(command, models[half:], options)


def reason(entry: Entry) -> str:
    """Why a model does not fit, in one line."""
    if entry["status"] == "mismatch":
        return str(entry["verification"]["message"])
    blockers = sorted(entry.get("blockers", []), key=lambda blocker: bool(blocker["fixable"]))
    if entry.get("error") or not blockers:
        return " ".join(str(entry.get("error")).split())
    return f"{blockers[0]['code']} {blockers[0]['op']}: {blockers[0]['message']}"
