"""ONNX's conformance cases, once converted, give their expected numbers on the real backend."""

from pathlib import Path

import pytest

from onnxfit.probe.cases import find_cases
from tools.harness.backends import BACKENDS
from tools.harness.conformance import conformance
from tools.harness.convert import Conversion, lost_cases
from tools.harness.results import faults


@pytest.mark.parametrize("target", ["onnxruntime-1.7", "onnxjs-cpu"])
def test_no_case_is_wrong_or_lost(onnxfit, target):
    listed = Path(__file__).with_name("passes") / f"{target}.txt"
    results = Conversion(onnxfit, target).run(find_cases(conformance()), BACKENDS[target])
    assert faults(results) == []
    assert lost_cases(results, listed) == []
    assert set(listed.read_text().split()) <= {result.case for result in results}
