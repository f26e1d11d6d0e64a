"""MNN's converter, and then its CPU backend."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import _tools  # The converter alone. MNN.tools.mnnconvert installs a logging client, and reports each conversion.
import numpy as np
from MNN import expr, nn

TYPES = {"float32": expr.float, "int32": expr.int, "uint8": expr.uint8, "int8": expr.int8}


def variable(array: Any) -> Any:
    if array.dtype.name not in TYPES:
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
    return expr.const(array, list(array.shape), expr.NCHW, TYPES[array.dtype.name])


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    converted = model.with_suffix(".mnn")
    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--modelFile", str(model), "--MNNModel", str(converted)])
    if not converted.exists():
        raise RuntimeError("the converter wrote no model")
    module = nn.load_module_from_file(str(converted), list(inputs), outputs, thread_num=1)
    results = [expr.convert(result, expr.NCHW) for result in module.forward([*map(variable, inputs.values())]) or ()]
    if not results:
        raise RuntimeError("the model gave no outputs")
    return [
        np.array(result.read()).reshape(result.shape) if result.size else np.empty(result.shape) for result in results
    ]
