"""Prints the CPU kernels of com.microsoft ops that this interpreter's ONNX Runtime has registered.

The JSON object maps each op to its kernels, and each kernel maps slots to types. Releases before 1.16 do not tell.
"""

from __future__ import annotations

import json
from typing import Any

from onnxruntime.capi import onnxruntime_pybind11_state as state

DOMAIN = "com.microsoft"


def types_by_slot(kernel: Any, schema: Any) -> dict[str, list[str]]:
    slots: dict[str, str] = {}
    for prefix, formals in (("in", schema.inputs), ("out", schema.outputs)):
        for i, formal in enumerate(formals):
            slots.setdefault(formal.typeStr, f"{prefix}{i}")
    constraints = kernel.type_constraints
    return {slot: [text[7:-1] for text in constraints[name]] for name, slot in slots.items() if name in constraints}


def registered() -> dict[str, list[dict[str, list[str]]]]:
    if not hasattr(state, "get_all_opkernel_def"):
        return {}
    schemas = {schema.name: schema for schema in state.get_all_operator_schema() if schema.domain == DOMAIN}
    found: dict[str, list[dict[str, list[str]]]] = {}
    for kernel in state.get_all_opkernel_def():
        on_tensors = all(text.startswith("tensor(") for texts in kernel.type_constraints.values() for text in texts)
        if kernel.domain == DOMAIN and kernel.provider == "CPUExecutionProvider" and on_tensors:
            found.setdefault(f"{DOMAIN}::{kernel.op_name}", []).append(types_by_slot(kernel, schemas[kernel.op_name]))
    return found


if __name__ == "__main__":
    print(json.dumps(registered()))
