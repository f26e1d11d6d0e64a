"""Runs one example on the backend, and tells what kind of failure it is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from onnxfit.probe.compare import as_returned_by, difference, feed_for, tolerance_of, vector_error
from onnxfit.probe.edges import Edges
from onnxfit.probe.example import Example, recomputed
from onnxfit.probe.facts import NodeFacts
from onnxfit.probe.journal import Journal, Outcome, Trial
from onnxfit.probe.oracle import by_runtime
from onnxfit.probe.runner import Array, Crash, Refusal, Runner

FLOAT16_MOST = 65504
FLOAT32_ERROR, FLOAT16_ERROR = 1e-4, 0.01  # Of an output as a vector.
HUGE = 1e4  # What some backends put in place of an infinity in a mask.
LONGEST_REASON = 300


def floats_in(example: Example) -> dict[str, Array]:
    return {name: array for name, array in example.inputs.items() if array.dtype.kind == "f"}


def overflows_float16(arrays: Sequence[Array]) -> bool:
    return any((np.abs(x[np.isfinite(x)]) > FLOAT16_MOST).any() for x in arrays if x.dtype.kind == "f")


def mild_inputs(example: Example) -> dict[str, Array]:
    """Arbitrary small numbers with the signs of the example's. If those pass, a shape is not the cause."""
    random, mild = np.random.default_rng(0), {}
    for name, x in floats_in(example).items():
        size = min(float(np.abs(np.nan_to_num(x)).max(initial=0)), 3)
        mild[name] = np.copysign(random.uniform(0.1, 1, x.shape) * size, x).astype(x.dtype)
    for name, x in example.inputs.items():
        if x.dtype.kind in "iu" and np.abs(x.astype(float)).max(initial=0) > 50:
            mild[name] = (np.sign(x) * (1 + x % 9)).astype(x.dtype)
    return mild


@dataclass
class Lab:
    backend: Runner
    runtime: Runner  # ONNX Runtime, for expected outputs.
    journal: Journal
    on_trial: Callable[[], None] = lambda: None
    edges: Edges = field(default_factory=Edges)

    def examine(self, example: Example, nodes: Sequence[NodeFacts] = (), real: bool = False) -> Trial:
        """The outcome counts as evidence on `nodes`."""
        if known := self.journal.trials.get(example.digest):
            return known
        outcome, why = self._classify(example)
        why = re.sub(r"\x1b\[[\d;]*m", "", why)[:LONGEST_REASON]
        trial = Trial(example.digest, example.name, outcome, why, list(nodes), real)
        self.journal.add(trial, example if nodes else None)
        self.on_trial()
        return trial

    def _classify(self, example: Example) -> tuple[Outcome, str]:
        try:
            got = self._run(example)
        except Refusal as refusal:
            return Outcome.REFUSED, str(refusal)
        if self.backend.backend.builds_only or not (why := self._mismatch(example, got)):
            return Outcome.PASS, ""
        second_opinion = by_runtime(example.model, example.inputs, self.runtime)
        if second_opinion and not self._mismatch(replace(example, outputs=second_opinion), got):
            return Outcome.DISPUTED, why
        if self._is_rounding(example, got):
            return Outcome.ROUNDING, why
        if example.node.op_type not in ("IsInf", "IsNaN") and self._is_extreme(example, got):
            return Outcome.EXTREME, why
        # Few elements, or ones that are all alike, could be right by chance.
        is_telling = all(output.size > 3 and np.unique(output).size > 1 for output in example.outputs)
        return Outcome.SOMETIMES if is_telling and self._passes_with(
            example, mild_inputs(example)
        ) else Outcome.WRONG, why

    def _run(self, example: Example) -> list[Array]:
        example = self.edges.adapted(example)
        backend, model = self.backend.backend, example.model
        names = [value.name for value in model.graph.output]
        request = model.SerializeToString(), [feed_for(model, example.inputs, backend)]
        try:
            [got] = self.backend.run(*request, outputs=names)
        except Crash:
            [got] = self.backend.run(*request, outputs=names)
        if not backend.builds_only and len(got) != len(names):
            raise Refusal(f"it gave {len(got)} outputs for {len(names)}")
        return [as_returned_by(backend, *pair) for pair in zip(got, example.outputs, strict=False)]

    def _mismatch(self, example: Example, got: list[Array]) -> str | None:
        tolerance = tolerance_of(self.backend.backend, example.model)
        bound = example.error_bound and max(example.error_bound, 3 * tolerance[0])
        for ours, expected in zip(got, example.outputs, strict=True):
            if example.inner and expected.dtype.kind == "f":
                ours, expected = (np.clip(x.astype(float), -HUGE, HUGE) for x in (ours, expected))
            within_bound = bound and expected.dtype.kind == "f" and vector_error(ours, expected) <= bound
            if not within_bound and (why := difference(ours, expected, tolerance)):
                return why
        return None

    def _passes_with(self, example: Example, changes: dict[str, Array]) -> bool:
        changed = recomputed(example, self.runtime, changes) if changes else None
        try:
            return bool(changed and not self._mismatch(changed, self._run(changed)))
        except Refusal:
            return False

    def _is_extreme(self, example: Example, got: list[Array]) -> bool:
        pairs = zip(got, example.outputs, strict=True)
        where_finite = [np.where(np.isfinite(y), x, y) if x.shape == y.shape else x for x, y in pairs]
        if not self._mismatch(example, where_finite):
            return True
        is_mild = all((np.abs(x) <= np.finfo(np.float32).max).all() for x in floats_in(example).values())
        return not is_mild and self._passes_with(example, mild_inputs(example))

    def _is_rounding(self, example: Example, got: list[Array]) -> bool:
        pairs = list(zip(got, example.outputs, strict=True))
        if any(ours.shape != expected.shape for ours, expected in pairs):
            return False
        in_half = self.backend.backend.float16
        bound = FLOAT16_ERROR if in_half else FLOAT32_ERROR
        if all(vector_error(x, y) <= (bound if y.dtype.kind == "f" else 0) for x, y in pairs):
            return True
        if not in_half:
            return False
        if overflows_float16([*example.inputs.values(), *example.outputs]):
            return True
        rounded = {name: x.astype(np.float16).astype(x.dtype) for name, x in floats_in(example).items()}
        return self._passes_with(example, rounded)
