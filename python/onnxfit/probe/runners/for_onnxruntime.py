"""ONNX Runtime's CPU provider, without graph optimisations. It also gives the expected outputs for the others."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Recent releases report to their maker, from the import on.

import onnxruntime

onnxruntime.set_default_logger_severity(4)


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    return list(session.run(outputs or None, inputs))
