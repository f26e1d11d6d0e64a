"""Parses models with TensorRT for RTX, and builds an engine of each. That needs no GPU, and running one would.

The runs of a request only give the sizes that the engine is built for. onnxfit.probe.runner has the protocol.
"""

import base64
import json
import os
import sys
from typing import Any

import numpy as np
import tensorrt_rtx_bindings as trt

Tensor = dict[str, Any]


class ErrorLog(trt.ILogger):  # type: ignore[misc]
    def __init__(self) -> None:
        trt.ILogger.__init__(self)
        self.errors: list[str] = []

    def log(self, severity: Any, message: str) -> None:
        if severity in (self.Severity.INTERNAL_ERROR, self.Severity.ERROR):
            self.errors.append(message)


def span(samples: list[Any]) -> tuple[list[int], list[int], list[int]]:
    """The least, a typical and the greatest, as an optimisation profile wants them."""
    return np.min(samples, axis=0).tolist(), list(samples[0]), np.max(samples, axis=0).tolist()


def elements(tensor: Tensor) -> list[int]:
    return [int(element) for element in np.frombuffer(base64.b64decode(tensor["data"]), tensor["type"])]


def profile_for(builder: Any, network: Any, runs: list[list[Tensor]]) -> Any:
    profile = builder.create_optimization_profile()
    for value in map(network.get_input, range(network.num_inputs)):
        samples = [tensor for run in runs for tensor in run if tensor["name"] == value.name]
        if samples and -1 in value.shape:
            profile.set_shape(value.name, *span([tensor["dims"] for tensor in samples]))
        if samples and value.is_shape_tensor:
            profile.set_shape_input(value.name, *span([elements(tensor) for tensor in samples]))
    return profile


def answer(builder: Any, log: ErrorLog, request: dict[str, Any]) -> dict[str, Any]:
    log.errors.clear()
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, log)
    if not parser.parse(base64.b64decode(request["model"])):
        return {"error": " ".join([*(str(parser.get_error(i)) for i in range(parser.num_errors)), *log.errors[:1]])}
    config = builder.create_builder_config()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM89, 0)
    config.add_optimization_profile(profile_for(builder, network, request["runs"]))
    if builder.build_serialized_network(network, config) is None:
        return {"error": " ".join(log.errors)}
    return {"runs": []}


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the backend prints must not get among the answers.
    log = ErrorLog()
    builder = trt.Builder(log)
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(builder, log, json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
