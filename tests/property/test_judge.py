"""The checks can fail: the judge is shown results that are known to be right or wrong."""

import numpy as np
import onnx
import pytest

from .generators import Generator
from .judge import Judge, Violation
from .runtimes import on_onnxruntime
from .sample import Run, Sample, Ticket, make_sample

CLASSES = {"same": "exact", "rounded": "rounding"}


def judge(original, result, x, rule="same", target="opset-13", assumes=()):
    """How many runs are right, for two bodies that compute `y` from `x`."""
    dtype = {"float32": "float"}.get(x.dtype.name, x.dtype.name)
    header = f'<ir_version: 7, opset_import: ["": 13]> g ({dtype}[n] x) => ({dtype}[m] y)'
    original, result = (onnx.parser.parse_model(f"{header} {{ {body} }}") for body in (original, result))
    run = Run({"x": x}, on_onnxruntime(original, [{"x": x}])[0], "onnxruntime")
    notes = [{"code": code} for code in assumes]
    report = {"target": target, "rewrites": [{"rule": rule}], "assumptions": notes, "interface_changes": []}
    return Judge(Sample(original, [run], None), result, report, CLASSES).compare_runs()


def test_only_a_rounding_rule_may_round():
    bodies = "y = Abs(x)", "s = Sqrt(x) y = Mul(s, s)", np.float32([2])
    assert judge(*bodies, rule="rounded") == 1
    with pytest.raises(Violation, match="wrong result"):
        judge(*bodies)


def test_a_leaked_infinity_is_excused_only_by_a_stated_assumption():
    bodies = "y = Abs(x)", "z = Sub(x, x) a = Abs(x) y = Add(a, z)"
    assert judge(*bodies, np.float32([1, np.nan])) == 1
    assert judge(*bodies, np.float32([1, np.inf]), assumes=["finite-values"]) == 0
    with pytest.raises(Violation, match="wrong result"):
        judge(*bodies, np.float32([1, np.inf]), assumes=["no-empty-axis"])


def test_overflow_in_float16_shows():
    with pytest.raises(Violation, match="inf"):
        judge("y = Abs(x)", "s = Mul(x, x) y = Sqrt(s)", np.float16([300]), rule="rounded")


def test_a_new_gather_may_see_no_negative_index_on_old_tensorrt():
    bodies = "y = Identity(x)", "y = Gather(x, x)", np.int64([0, -1])
    assert judge(*bodies, target="tensorrt-8.2") == 1
    with pytest.raises(Violation, match="negative index"):
        judge(*bodies, target="tensorrt-8.0")


def test_a_dynamic_size_varies_unless_a_constant_has_it():
    def add(c):
        x = c.tensor("float32", c.shape(2, 2, low=1))
        return c.op("Add", x, c.tensor("float32", x.shape[1:], constant=True))

    generator = Generator("add", add, (), (13,), ("opset-13",), (), 1)
    samples = [make_sample(Ticket(generator, 0, number)) for number in range(12)]
    assert any(not sample.model.graph.input[0].type.tensor_type.shape.dim[0].dim_value for sample in samples)
    for sample in samples:
        rows, columns = zip(*(run.feed["x1"].shape for run in sample.runs), strict=True)
        is_static = bool(sample.model.graph.input[0].type.tensor_type.shape.dim[0].dim_value)
        assert (len(set(rows)) == 1) == is_static
        assert len(columns) == 3 and len(set(columns)) == 1
