"""Converts cases, and runs what onnxfit wrote on the backend.

pass       onnxfit says that the result fits, and the backend computes the expected numbers
retyped    the same, but an input or output has another type now
declined   onnxfit says that the case does not fit
false-fit  it says that the result fits, and the backend refuses it
wrong      it says that the result fits, and the backend computes something else
caught     onnxfit's own verification rejected its rewrite
unjudged   there are no expected outputs, or the data does not fit a retyped input
crash      onnxfit gave no verdict
"""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from onnxfit.probe.cases import Case
from onnxfit.probe.program import Entry, Onnxfit, reason
from onnxfit.probe.runner import Backend, Runner
from tools.harness.judge import Verdict, judge
from tools.harness.results import Result

PASSES = ("pass", "retyped")
IF_NOT_WRITTEN = {"does-not-fit": "declined", "mismatch": "caught"}


@dataclass(frozen=True)
class Conversion:
    onnxfit: Onnxfit
    target: str
    allow_retype: bool = True
    fix_shapes: bool = False  # At the sizes of each case's first data set.

    def options(self, case: Case) -> tuple[str, ...]:
        options = ["--target", self.target, *["--allow-retype"] * self.allow_retype]
        for data in case.data_sets()[:1] if self.fix_shapes else ():
            shapes = {name: "x".join(map(str, array.shape)) for name, array in data.inputs.items() if array.shape}
            options += [word for name, shape in shapes.items() for word in ("--shape", f"{name}:{shape}")]
        return tuple(options)

    def convert(self, cases: Sequence[Case], work: Path) -> list[Entry]:
        """onnxfit gets each model alone, without its test data and under a name that tells nothing."""
        batches = defaultdict(list)
        models = [work / f"{i}.onnx" for i in range(len(cases))]
        for case, model in zip(cases, models, strict=True):
            shutil.copyfile(case.model, model)
            batches[self.options(case)].append(model)
        entries: dict[Path, Entry] = {}
        for options, batch in batches.items():
            entries |= zip(batch, self.onnxfit.run("convert", batch, [*options, "-o", work / "out"]), strict=True)
        return [entries[model] for model in models]

    def confirm(self, case: Case, entry: Entry, runner: Runner) -> Result:
        if entry["status"] != "fits":
            return Result(case.name, IF_NOT_WRITTEN.get(entry["status"], "crash"), reason(entry))
        model = onnx.load(entry["output"])
        outcome = judge(runner, model, case.data_sets()[: 1 if self.fix_shapes else None])
        if outcome.verdict == Verdict.PASS and is_retyped(onnx.load(case.model), model):
            return Result(case.name, "retyped")
        return Result(case.name, "false-fit" if outcome.verdict == Verdict.REFUSED else outcome.verdict, outcome.why)

    def run(self, cases: Sequence[Case], backend: Backend) -> list[Result]:
        with tempfile.TemporaryDirectory() as work, Runner(backend) as runner:
            entries = self.convert(cases, Path(work))
            return [self.confirm(case, entry, runner) for case, entry in zip(cases, entries, strict=True)]


def is_retyped(before: onnx.ModelProto, after: onnx.ModelProto) -> bool:
    old, new = (
        {value.name: value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.output)}
        for model in (before, after)
    )
    return any(old.get(name, element_type) != element_type for name, element_type in new.items())


def lost_cases(results: Sequence[Result], must_pass: Path) -> list[Result]:
    """Of the cases that were run, those that the file lists and that did not pass."""
    listed = set(must_pass.read_text().split())
    return [result for result in results if result.case in listed and result.outcome not in PASSES]
