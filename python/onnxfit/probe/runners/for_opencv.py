"""OpenCV's DNN module, on its own CPU backend. Version 4 takes and gives only float32."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np

cv2.setNumThreads(1)
cv2.ocl.setUseOpenCL(False)


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    net = cv2.dnn.readNetFromONNX(str(model))
    for name, array in inputs.items():
        if cv2.__version__.startswith("4."):
            array = np.atleast_1d(array.astype(np.float32))
        # The binding would take the last of three axes for an image's channels.
        net.setInput(cv2.Mat(array, wrap_channels=False) if array.ndim == 3 else array, name)
    return [np.empty(0) if result is None else result for result in net.forward(outputs)]
