"""The harness notices what it is there to notice."""

import numpy as np
import onnx
import pytest

from onnxfit.probe.cases import Case, DataSet, write_case
from onnxfit.probe.compare import convert_exactly, difference
from onnxfit.probe.runner import Backend, Refusal, Runner
from tools.harness.backends import STAND_IN
from tools.harness.convert import lost_cases
from tools.harness.judge import OPTIMISED, Outcome, Verdict, judge
from tools.harness.releases import bisect, in_ranges
from tools.harness.results import Result, faults
from tools.harness.truth import compare

HEADER = '<ir_version: 7, opset_import: ["": 13]>'
NEG = onnx.parser.parse_model(HEADER + "g (float[2] x) => (float[2] y) { y = Neg(x) }")
X = np.array([1, -2], np.float32)


@pytest.mark.parametrize(
    ("got", "expected"),
    [([1.0], [[1.0]]), ([1.01], [1.0]), ([np.nan], [1.0]), ([np.inf], [-np.inf]), ([2.0**53], [2**53 + 1])],
)
def test_differences_are_found(got, expected):
    assert difference(np.array(got), np.array(expected))


def test_rounding_and_narrower_types_are_no_difference():
    assert difference(np.array([1.0001, np.nan], np.float32), np.array([1, np.nan])) is None
    assert difference(np.array([7], np.int32), np.array([7], np.int64)) is None


def test_data_is_never_changed_to_fit_a_type():
    with pytest.raises(ValueError, match="does not fit"):
        convert_exactly(np.array([2**40]), "int32")


def test_the_three_verdicts(tmp_path):
    write_case(tmp_path, NEG, DataSet({"x": X}, [-X]))
    unknown = onnx.parser.parse_model(HEADER + "g (float[2] x) => (float[2] y) { y = Unheard(x) }")
    with Runner(STAND_IN) as runner:
        assert judge(runner, NEG, Case(tmp_path).data_sets()).verdict == Verdict.PASS
        assert judge(runner, NEG, [DataSet({"x": X}, [X])]).verdict == Verdict.WRONG
        assert judge(runner, unknown, [DataSet({"x": X}, [-X])]).verdict == Verdict.REFUSED


def test_a_crashed_backend_is_started_again():
    with Runner(Backend("fragile", "0", lambda: ["sh", "-c", "echo ready; read request"])) as runner:
        for _ in range(2):
            with pytest.raises(Refusal, match="crashed"):
                runner.run(b"")


@pytest.mark.parametrize("verdict", [Verdict.REFUSED, Verdict.WRONG])
def test_fitting_what_the_backend_fails_on_is_a_fault(tmp_path, verdict):
    assert faults([compare(Case(tmp_path), {"status": "fits"}, Outcome(verdict))])


def test_a_listed_case_that_declines_is_lost(tmp_path):
    (tmp_path / "passes.txt").write_text("a\nb\n")
    results = [Result("a", "retyped"), Result("b", "declined"), Result("c", "declined")]
    assert lost_cases(results, tmp_path / "passes.txt") == [results[1]]


@pytest.mark.parametrize(
    ("why", "code", "outcome"),
    [(OPTIMISED, "optimiser-x", "warned"), (OPTIMISED, "int64-order", "wrong"), ("", "optimiser-x", "wrong")],
)
def test_only_a_warning_about_the_optimiser_excuses_the_optimiser(tmp_path, why, code, outcome):
    entry = {"status": "fits", "warnings": [{"code": code}]}
    assert compare(Case(tmp_path), entry, Outcome(Verdict.WRONG, why)).outcome == outcome


def test_bisecting_finds_the_releases_with_a_fault_in_fewer_runs():
    runs = []

    def run(index, cases):
        runs.extend(cases)
        return {case: Outcome(Verdict.WRONG if case == "bad" and 3 <= index <= 9 else Verdict.PASS) for case in cases}

    found = bisect(run, 26, ["good", "bad"], stride=8)
    assert in_ranges([i for i, each in enumerate(found) if each["bad"].verdict == Verdict.WRONG]) == "1.10-1.16"
    assert all(each["good"].verdict == Verdict.PASS for each in found)
    assert runs.count("good") == 5
