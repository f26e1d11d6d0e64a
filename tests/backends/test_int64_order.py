"""A fault that depends on the data gets a warning from the table of the release that has it."""

import numpy as np
import onnx
import pytest

from onnxfit.probe.runner import Runner
from tools.harness.backends import BACKENDS, STAND_IN

MAX = '<ir_version: 7, opset_import: ["": 13]> g (int64[64] x, int64[64] z) => (int64[64] y) { y = Max(x, z) }'


@pytest.mark.parametrize(
    ("target", "backend"), [("onnxruntime-1.24", STAND_IN), ("onnxruntime-1.7", BACKENDS["onnxruntime-1.7"])]
)
def test_the_warning_goes_with_the_fault(onnxfit, tmp_path, target, backend):
    model = onnx.parser.parse_model(MAX)
    x, z = np.random.default_rng(0).integers(0, 2**32, (2, 64))
    with Runner(backend) as runner:
        [[y]] = runner.run(model.SerializeToString(), [{"x": x, "z": z}])
    onnx.save(model, tmp_path / "max.onnx")
    [entry] = onnxfit.run("check", [tmp_path / "max.onnx"], ["--target", target])
    assert entry["status"] == "fits"
    assert ("int64-order" in [warning["code"] for warning in entry["warnings"]]) == (y != np.maximum(x, z)).any()
