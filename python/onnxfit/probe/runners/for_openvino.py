"""OpenVINO's CPU plugin, in float32."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # If it can import that, it reports each start.

try:
    from openvino import Core, Tensor
except ImportError:  # They moved in 2023.1.
    from openvino.runtime import Core, Tensor

CORE = Core()


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": "1"}
    compiled = CORE.compile_model(CORE.read_model(str(model)), "CPU", settings)
    request = compiled.create_infer_request()
    for position, port in enumerate(compiled.inputs):
        # It drops an input that nothing reads, and may rename one that is an output too.
        name = min(set(port.get_names()).intersection(inputs), default=list(inputs)[position])
        request.set_input_tensor(position, Tensor(inputs[name]))
    request.infer()
    return [request.get_output_tensor(position).data.copy() for position in range(len(compiled.outputs))]
