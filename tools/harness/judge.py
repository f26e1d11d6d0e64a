"""Runs a model on a backend, and compares what comes out with a case's expected outputs."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import onnx

from tools.harness.backends import Backend
from tools.harness.cases import Case, DataSet, fed_inputs
from tools.harness.install import CACHE
from tools.harness.runner import Array, Feed, Refusal, Runner

OPTIMISED = "with default optimisations: "
NARROWED = {"int64": "int32", "uint64": "uint32"}


class Verdict(StrEnum):
    PASS = "pass"
    REFUSED = "refused"
    WRONG = "wrong"
    UNJUDGED = "unjudged"  # There are no expected outputs, or the data does not fit an input's new type.


FAILURES = (Verdict.REFUSED, Verdict.WRONG)


class Outcome(NamedTuple):
    verdict: Verdict
    why: str = ""


def convert_exactly(array: Array, dtype: str) -> Array:
    """Raises ValueError if a value would change, other than by rounding to float32."""
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    if array.dtype.kind == converted.dtype.kind == "f":
        kept = np.allclose(converted, array, rtol=1e-7, atol=0, equal_nan=True)
    else:
        kept = converted.tolist() == array.tolist()
    if not kept:
        raise ValueError(f"the {array.dtype} data does not fit {dtype}")
    return converted


def feed_for(model: onnx.ModelProto, inputs: Feed, backend: Backend) -> Feed:
    """The inputs that the model still has, in the types that it now declares."""
    feed = {}
    for value in fed_inputs(model.graph):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type).name
        dtype = NARROWED.get(dtype, dtype) if backend.narrows_int64 else dtype
        array = inputs[value.name]
        feed[value.name] = array if array.dtype.name == dtype else convert_exactly(array, dtype)
    return feed


def difference(got: Array, expected: Array, halves: bool = False) -> str | None:
    """Types may differ, since a backend may return a narrower one, and a conversion may retype an output.

    `halves` says that float16 was used on the way.
    """
    if got.shape != expected.shape:
        return f"shape {list(got.shape)}, expected {list(expected.shape)}"
    got, expected = got.ravel(), expected.ravel()
    if expected.dtype.kind == "f":
        rtol, atol = (1e-2, 1e-3) if halves or expected.dtype == np.float16 else (1e-3, 1e-5)
        same = np.isclose(got.astype(float), expected.astype(float), rtol, atol, equal_nan=True)
    else:
        same = got.astype(object) == expected.astype(object)  # Python compares an int and a float exactly.
    if same.all():
        return None
    first = int(np.argmin(same))
    return f"element {first} is {got[first]}, expected {expected[first]}"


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
    halves = any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in model.graph.initializer)
    for data in data_sets:
        try:
            feed = feed_for(model, data.inputs, runner.backend)
        except ValueError as error:
            return Outcome(Verdict.UNJUDGED, str(error))
        except KeyError as error:
            return Outcome(Verdict.REFUSED, f"cannot feed {error}")
        try:
            [outputs] = runner.run(model.SerializeToString(), [feed], optimise)
        except Refusal as error:
            return Outcome(Verdict.REFUSED, str(error))
        if not data.outputs:
            return Outcome(Verdict.UNJUDGED, "it runs, but the case has no expected outputs")
        if len(outputs) != len(data.outputs):
            return Outcome(Verdict.WRONG, f"{len(outputs)} outputs, expected {len(data.outputs)}")
        for i, (got, expected) in enumerate(zip(outputs, data.outputs, strict=True)):
            if why := difference(got, expected, halves):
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
