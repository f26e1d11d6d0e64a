"""tract, through its Python package."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

os.environ["RUST_BACKTRACE"] = "0"

import tract


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    runnable = tract.onnx().load(str(model)).into_model().into_runnable()
    return [result.to_numpy() for result in runnable.run(list(inputs.values()))]
