"""Runs a model on a backend, and compares what comes out with a case's expected outputs."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import onnx

from onnxfit.probe.cases import Case, DataSet
from onnxfit.probe.compare import as_returned_by, convert_exactly, difference, feed_for, tolerance_of
from onnxfit.probe.runner import Backend, Refusal, Runner
from tools.harness.install import CACHE

OPTIMISED = "with default optimisations: "


class Verdict(StrEnum):
    PASS = "pass"
    REFUSED = "refused"
    WRONG = "wrong"
    UNJUDGED = "unjudged"  # There are no expected outputs, or the data does not fit an input's new type.


FAILURES = (Verdict.REFUSED, Verdict.WRONG)


class Outcome(NamedTuple):
    verdict: Verdict
    why: str = ""


def judge_build(runner: Runner, model: onnx.ModelProto, data_sets: Sequence[DataSet]) -> Outcome:
    """Whether the backend builds one engine for the sizes of all the data sets."""
    try:
        runner.run(model.SerializeToString(), [data.inputs for data in data_sets])
    except Refusal as error:
        return Outcome(Verdict.REFUSED, str(error))
    return Outcome(Verdict.PASS)


def judge_runs(runner: Runner, model: onnx.ModelProto, data_sets: Sequence[DataSet], optimise: bool) -> Outcome:
    """Each data set gets its own session, since ONNX.js keeps to the sizes of its first run."""
    if not data_sets:
        return Outcome(Verdict.UNJUDGED, "the case has no data")
    tolerance, names = tolerance_of(runner.backend, model), [value.name for value in model.graph.output]
    for data in data_sets:
        try:
            feed = feed_for(model, data.inputs, runner.backend)
            for array in feed.values() if runner.backend.only_float32 else ():
                convert_exactly(array, "float32")
        except ValueError as error:
            return Outcome(Verdict.UNJUDGED, str(error))
        except KeyError as error:
            return Outcome(Verdict.REFUSED, f"cannot feed {error}")
        try:
            [outputs] = runner.run(model.SerializeToString(), [feed], optimise, names)
        except Refusal as error:
            return Outcome(Verdict.REFUSED, str(error))
        if not data.outputs:
            return Outcome(Verdict.UNJUDGED, "it runs, but the case has no expected outputs")
        if len(outputs) != len(data.outputs):
            return Outcome(Verdict.WRONG, f"{len(outputs)} outputs, expected {len(data.outputs)}")
        for i, (got, expected) in enumerate(zip(outputs, data.outputs, strict=True)):
            if why := difference(as_returned_by(runner.backend, got, expected), expected, tolerance):
                return Outcome(Verdict.WRONG, f"output {i}: {why}")
    return Outcome(Verdict.PASS)


def judge(runner: Runner, model: onnx.ModelProto, data_sets: Sequence[DataSet]) -> Outcome:
    if runner.backend.builds_only:
        return judge_build(runner, model, data_sets)
    plain = judge_runs(runner, model, data_sets, optimise=False)
    if plain.verdict in FAILURES or not runner.backend.optimises:
        return plain
    verdict, why = judge_runs(runner, model, data_sets, optimise=True)
    return Outcome(verdict, OPTIMISED + why) if verdict in FAILURES else plain


def judge_untouched(backend: Backend, cases: Sequence[Case], fresh: bool = False) -> list[Outcome]:
    """What the backend does with each case as it is. Outcomes are kept on disk, by the case's content."""
    path = CACHE / "outcomes" / f"{backend.target}-{backend.version}{'-optimised' * backend.optimises}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() and not fresh else []
    known = {digest: Outcome(Verdict(verdict), why) for digest, verdict, why in rows}
    digests = [case.digest for case in cases]
    with Runner(backend) as runner, open(path, "a") as log:
        for case, digest in zip(cases, digests, strict=True):
            if digest not in known:
                known[digest] = judge(runner, *case.loaded)
                print(json.dumps([digest, *known[digest]]), file=log, flush=True)
    return [known[digest] for digest in digests]
