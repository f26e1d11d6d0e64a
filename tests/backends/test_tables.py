"""`check` says "fits" only of what the real backend computes correctly, and of nearly all of that."""

import pytest

from tools.harness.backends import BACKENDS
from tools.harness.cases import find_cases
from tools.harness.conformance import restamped
from tools.harness.results import count, faults
from tools.harness.truth import accepted_share, check_table


@pytest.mark.parametrize("target", ["onnxruntime-1.7", "onnxjs-cpu"])
def test_the_table_is_true(onnxfit, target):
    results = check_table(onnxfit, BACKENDS[target], find_cases(restamped()))
    assert faults(results) == []
    assert count(results, "fits") > 200
    assert accepted_share(results) >= 0.95
