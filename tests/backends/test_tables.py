"""`check` says "fits" only of what the real backend computes correctly, and of nearly all of that."""

import pytest

from onnxfit.probe.cases import find_cases
from tools.harness.backends import BACKENDS
from tools.harness.conformance import restamped
from tools.harness.results import count, faults
from tools.harness.truth import accepted_share, check_table


# ONNX.js gets the Softmax cases right only because no row of their data is masked, which `check` cannot know.
@pytest.mark.parametrize(("target", "least_share"), [("onnxruntime-1.7", 0.95), ("onnxjs-cpu", 0.94)])
def test_the_table_is_true(onnxfit, target, least_share):
    results = check_table(onnxfit, BACKENDS[target], find_cases(restamped()))
    assert faults(results) == []
    assert count(results, "fits") > 200
    assert accepted_share(results) >= least_share
