"""The full-size tool, on a small model: its real ones take too long for a test."""

import numpy as np
import onnx
import pytest

from onnxfit.probe.cases import Case, DataSet, write_case
from tools.full_size.measure import REAL_BACKEND, TARGETS, Row, confirm_on_backend, measure, relative_error

X = np.array([[-4, -1, 0, 1, 4]], np.float32)
HARD_SWISH = X * np.clip(X / 6 + 0.5, 0, 1)


def model_of(op, opset):
    header = f'<ir_version: 7, opset_import: ["": {opset}]>'
    return onnx.parser.parse_model(header + f"g (float[B, 5] x) => (float[B, 5] y) {{ y = {op}(x) }}")


def test_every_target_is_converted_verified_and_timed(onnxfit, tmp_path):
    write_case(tmp_path, model_of("HardSwish", 14), DataSet({"x": X}, [HARD_SWISH]))
    rows = measure(onnxfit, "small", Case(tmp_path))
    assert [(row.target, row.verification, row.problem) for row in rows] == [(t, "passed", None) for t in TARGETS]
    assert all(row.nodes_before == 1 < row.nodes_after and row.time_ratio > 0 for row in rows)
    assert rows[-1].error_on_backend < 1e-6


@pytest.mark.parametrize(("op", "opset", "problem"), [("Relu", 13, "not PyTorch's"), ("HardSwish", 14, "refuses")])
def test_a_fault_on_the_real_backend_is_a_problem(tmp_path, op, opset, problem):
    onnx.save(model_of(op, opset), tmp_path / "model.onnx")
    row = Row("small", REAL_BACKEND, 1, 1, [], "passed", None)
    confirm_on_backend(row, tmp_path / "model.onnx", [DataSet({"x": X}, [HARD_SWISH])])
    assert problem in row.problem


@pytest.mark.parametrize("got", [X[0], X * np.nan])
def test_another_shape_or_a_nan_is_never_close(got):
    assert relative_error(got, X) == np.inf
