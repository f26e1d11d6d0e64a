"""Runs models on whichever ONNX Runtime this interpreter has, which may be as old as Python 3.7.

onnxfit.probe.runner has the protocol.
"""

from __future__ import annotations

import base64
import json
import os
import sys
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Recent releases report to their maker, from the import on.

import numpy as np
import onnxruntime


def decode(tensor: dict[str, Any]) -> Any:
    return np.frombuffer(base64.b64decode(tensor["data"]), tensor["type"]).reshape(tensor["dims"])


def encode(array: Any) -> dict[str, Any]:
    if not isinstance(array, np.ndarray):  # A sequence or a map, of which only the length is compared.
        array = np.array(len(array))
    return {"type": array.dtype.name, "dims": array.shape, "data": base64.b64encode(array.tobytes()).decode()}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    if not request["optimise"]:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        model = base64.b64decode(request["model"])
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        feeds = [{tensor["name"]: decode(tensor) for tensor in run} for run in request["runs"]]
        return {"runs": [[encode(output) for output in session.run(None, feed)] for feed in feeds]}
    except Exception as error:  # Its exceptions have no common base.
        return {"error": str(error)}


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the backend prints must not get among the answers.
    onnxruntime.set_default_logger_severity(4)
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
