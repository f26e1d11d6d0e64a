"""Holds what `onnxfit check` says of untouched cases against what the backend does with them.

fits       it says so, and the backend computes the expected numbers
blocked    it says that the case does not fit, and the backend refuses it or computes something else
missed     it says that the case does not fit, yet the backend gets it right
false-fit  it says that the case fits, and the backend refuses it
wrong      it says that the case fits, and the backend computes something else
warned     the backend fails only with its optimiser on, and it warns of that
unjudged   the case cannot be run
crash      onnxfit gave no verdict
"""

from collections.abc import Sequence

from onnxfit.probe.cases import Case
from onnxfit.probe.program import Entry, Onnxfit, reason
from onnxfit.probe.runner import Backend
from tools.harness.judge import OPTIMISED, Outcome, Verdict, judge_untouched
from tools.harness.results import Result, count

IF_IT_FITS = {Verdict.PASS: "fits", Verdict.REFUSED: "false-fit", Verdict.WRONG: "wrong", Verdict.UNJUDGED: "unjudged"}


def compare(case: Case, entry: Entry, outcome: Outcome) -> Result:
    if entry["status"] in ("crash", "error"):
        return Result(case.name, "crash", reason(entry))
    if entry["status"] == "fits":
        if outcome.why.startswith(OPTIMISED) and any(w["code"].startswith("optimiser-") for w in entry["warnings"]):
            return Result(case.name, "warned", outcome.why)
        return Result(case.name, IF_IT_FITS[outcome.verdict], outcome.why)
    return Result(case.name, "missed" if outcome.verdict == Verdict.PASS else "blocked", reason(entry))


def check_table(onnxfit: Onnxfit, backend: Backend, cases: Sequence[Case], fresh: bool = False) -> list[Result]:
    entries = onnxfit.run("check", [case.model for case in cases], ["--target", backend.target])
    return list(map(compare, cases, entries, judge_untouched(backend, cases, fresh)))


def accepted_share(results: Sequence[Result]) -> float:
    """Of the cases that the backend gets right, the share that `check` accepts."""
    right = count(results, "fits", "missed")
    return count(results, "fits") / right if right else 1.0
