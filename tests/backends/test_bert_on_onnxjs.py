"""A PyTorch BERT that ONNX.js refuses runs there once converted, and gives PyTorch's own outputs."""

from pathlib import Path

import onnx
import pytest

from onnxfit.probe.cases import Case
from onnxfit.probe.runner import Runner
from tools.harness.backends import BACKENDS
from tools.harness.convert import PASSES, Conversion
from tools.harness.judge import Verdict, judge

BERT = Case(Path("models/bert-classifier-torch16"))


def test_the_export_is_refused():
    with Runner(BACKENDS["onnxjs-cpu"]) as runner:
        outcome = judge(runner, onnx.load(BERT.model), BERT.data_sets())
    assert outcome.verdict == Verdict.REFUSED
    assert outcome.why == "int64 is not supported"  # A Slice to 2^63 - 1 comes before the ops that it lacks.


@pytest.mark.parametrize("backend", ["onnxjs-cpu", "onnxjs-wasm"])
@pytest.mark.parametrize("allow_retype", [False, True])
def test_the_conversion_runs(onnxfit, backend, allow_retype):
    [result] = Conversion(onnxfit, "onnxjs", allow_retype, fix_shapes=True).run([BERT], BACKENDS[backend])
    assert result.outcome in (PASSES if allow_retype else ["pass"]), result
