"""Prints, as JSON, the schemas of the com.microsoft ops for which this interpreter's ONNX Runtime has CPU kernels.

An input's types are those that some kernel takes. Releases before 1.16 do not tell.
"""

from __future__ import annotations

import json
import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Recent releases report to their maker, from the import on.

from onnxruntime.capi import onnxruntime_pybind11_state as state

DOMAIN = "com.microsoft"
# Its optimizer and its model builder put this op of its own into the standard domain.
STRAY = "SimplifiedLayerNormalization"


def describe(schema: Any, kernels: list[Any]) -> dict[str, Any]:
    def types(formal: Any) -> list[str]:
        texts = {text for kernel in kernels for text in kernel.type_constraints.get(formal.typeStr, formal.types)}
        return sorted(text[7:-1] for text in texts & set(formal.types) if text.startswith("tensor("))

    return {
        "inputs": [[formal.typeStr, types(formal)] for formal in schema.inputs],
        "attributes": {name: attribute.type.name for name, attribute in schema.attributes.items()},
    }


def registered() -> dict[str, dict[str, Any]]:
    if not hasattr(state, "get_all_opkernel_def"):
        return {}
    kernels: dict[tuple[str, str], list[Any]] = {}
    for kernel in state.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and (kernel.domain == DOMAIN or kernel.op_name == STRAY):
            kernels.setdefault((kernel.domain, kernel.op_name), []).append(kernel)
    return {
        f"{schema.domain}::{schema.name}".lstrip(":"): describe(schema, kernels[schema.domain, schema.name])
        for schema in state.get_all_operator_schema()
        if (schema.domain, schema.name) in kernels
    }


if __name__ == "__main__":
    print(json.dumps(registered()))
