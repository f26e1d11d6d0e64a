"""ONNX Runtime's provider for Qualcomm's HTP, on its x86 emulator. A node that is left to the CPU is a refusal."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Recent releases report to their maker, from the import on.

import onnxruntime
import onnxruntime_qnn

PROVIDER = "QNNExecutionProvider"
# Snapdragon 8 Gen 3. Without a chip, float models fail for lack of memory.
SETTINGS = {"backend_path": onnxruntime_qnn.get_qnn_htp_path(), "soc_model": "57", "htp_arch": "75"}

onnxruntime.register_execution_provider_library(PROVIDER, onnxruntime_qnn.get_library_path())


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    options.add_provider_for_devices([d for d in onnxruntime.get_ep_devices() if d.ep_name == PROVIDER], SETTINGS)
    return list(onnxruntime.InferenceSession(model, options, enable_fallback=False).run(outputs, inputs))
