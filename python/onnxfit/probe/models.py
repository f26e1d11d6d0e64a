"""Learns from whole models: converts each with the table so far, runs the result, and looks into what fails."""

import shlex
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import onnx

from onnxfit._errors import InputError
from onnxfit.probe.base import Base
from onnxfit.probe.cases import Case, DataSet, fed_inputs, find_cases, is_valid, write_case
from onnxfit.probe.compare import feed_for
from onnxfit.probe.example import Example
from onnxfit.probe.facts import facts_of
from onnxfit.probe.journal import FAILURES, Outcome, Trial
from onnxfit.probe.lab import Lab
from onnxfit.probe.oracle import expected_outputs
from onnxfit.probe.parts import Anatomy
from onnxfit.probe.program import Entry, Onnxfit, reason
from onnxfit.probe.survey import in_range
from onnxfit.probe.table import JUMPING
from onnxfit.probe.traits import REMOTE, profile_of, traits_of

MOST_TRACED = 20  # Models in a round. Tracing is slow, and many more would only share their causes.
LONGEST_CHAIN = 3  # Of nodes that fail together, for which a limit is written.


def as_case(model: Path, lab: Lab) -> Case:
    """A bare model gets arbitrary inputs, with a dynamic size as 1, and ONNX Runtime's outputs for those."""
    folder = lab.journal.folder / "models" / model.stem
    try:
        proto = onnx.load(model)
    except Exception as error:  # Protobuf's, or whatever a missing data file raises.
        raise InputError(f"{model} cannot be read as an ONNX model: {error}") from None
    random, inputs = np.random.default_rng(0), {}
    for value in fed_inputs(proto.graph):
        tensor = value.type.tensor_type
        numbers = random.uniform(0, 2, [max(side.dim_value, 1) for side in tensor.shape.dim])
        inputs[value.name] = numbers.astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    if not (outputs := expected_outputs(proto, inputs, lab.runtime)):
        raise InputError(
            f"{model} does not run on arbitrary inputs. Give a folder with model.onnx and test_data_set_0/."
        )
    write_case(folder, proto, DataSet(inputs, outputs))
    return Case(folder)


def find_models(path: Path, lab: Lab) -> list[Case]:
    if path.is_file():
        return [as_case(path, lab)]
    cases = [case for case in find_cases(path) if (case.folder / "test_data_set_0/output_0.pb").exists()]
    if not (cases := cases or [as_case(model, lab) for model in sorted(path.glob("*.onnx"))]):
        raise InputError(f"{path} has no models. Give an .onnx file, a folder of them, or a folder of test cases.")
    return cases


def setting(case: Case, name: str) -> str:
    return (case.folder / name).read_text() if (case.folder / name).exists() else ""


def options_for(case: Case) -> tuple[str, ...]:
    """Those in the case's file `options`, and the sizes of its first data set for the inputs that are left open."""
    given = setting(case, "options")
    options = shlex.split(given)
    for i, value in enumerate(fed_inputs(onnx.load(case.model, load_external_data=False).graph)):
        sizes = list(onnx.load_tensor(str(case.folder / f"test_data_set_0/input_{i}.pb")).dims)
        is_open = sizes != [side.dim_value for side in value.type.tensor_type.shape.dim]
        if is_open and f" {value.name}:" not in given and f" {value.name}=" not in given:
            options += ["--shape", f"{value.name}:{'x'.join(map(str, sizes))}"]
    return tuple(options)


def converted(onnxfit: Onnxfit, cases: Sequence[Case], target: str) -> Iterator[tuple[Case, Entry]]:
    batches = defaultdict(list)
    for case in cases:
        batches[options_for(case)].append(case)
    for options, batch in batches.items():
        with tempfile.TemporaryDirectory() as folder:
            models = [Path(shutil.copyfile(case.model, Path(folder, f"{i}.onnx"))) for i, case in enumerate(batch)]
            words = ["--target", target, "--allow-retype", "--no-verify", "-o", f"{folder}/out", *options]
            yield from zip(batch, onnxfit.run("convert", models, words), strict=True)


@dataclass
class Round:
    tally: Counter[str] = field(default_factory=Counter)
    traced: int = 0
    learnt: int = 0  # The failures that were traced to their nodes.
    lines: list[str] = field(default_factory=list)  # One for each model that was declined or failed.


class Student:
    def __init__(self, lab: Lab, base: Base) -> None:
        self.lab, self.base = lab, base

    def challenge(self, cases: Sequence[Case], draft: Base, opsets: range) -> None:
        """Tries, each on its own, the models' nodes that the table refuses. A limit may have reached too far."""
        seen = set()
        for case in cases:
            if len((model := onnx.load(case.model)).graph.node) < 2 or not is_valid(model):
                continue
            data = case.data_sets()[0]
            anatomy = Anatomy(Example(case.name, model, data.inputs, data.outputs), self.lab.runtime)
            parts: list[Example] = []
            for node in anatomy.telling_nodes():
                traits = zip(traits_of(node.op_type), profile_of(anatomy.facts(node)), strict=True)
                kind = (node.op_type, *(value for trait, value in traits if trait.cost < REMOTE))
                if kind not in seen and (part := anatomy.cut([node])) and is_valid(part.model):
                    seen.add(kind)
                    parts += filter(None, [in_range(part, opsets, self.lab)])
            accepted = [part.digest for part in draft.accepted(parts)]
            for part in self.base.accepted([part for part in parts if part.digest not in accepted]):
                self.lab.examine(part, [facts_of(part)], real=True)

    def study(self, cases: Sequence[Case], target: str) -> Round:
        result = Round()
        for case, entry in converted(self.base.onnxfit, cases, target):
            outcome, why = (
                self._outcome(case, entry, result) if entry["status"] == "fits" else ("declined", reason(entry))
            )
            result.tally[outcome] += 1
            result.lines += [f"{case.name}\t{outcome}\t{why}"] * bool(why)
        return result

    def _outcome(self, case: Case, entry: Entry, result: Round) -> tuple[str, str]:
        model, data = onnx.load(entry["output"]), case.data_sets()[0]
        try:
            inputs = feed_for(model, data.inputs, self.lab.backend.backend)
        except ValueError as error:
            return "unjudged", str(error)
        whole = Example(case.name, model, inputs, data.outputs, float(setting(case, "tolerance") or 0))
        trial = self.lab.examine(whole)
        if trial.passed and not trial.real and not trial.nodes:  # Else an earlier round has credited it.
            self._credit(whole, trial)
        if trial.outcome not in FAILURES:
            return trial.outcome, trial.why
        if result.traced >= MOST_TRACED:
            return "failed", trial.why
        before, trials = self._evidence(), len(self.lab.journal.trials)
        finding = self._trace(whole)
        result.traced += len(self.lab.journal.trials) > trials + 1
        result.learnt += self._evidence() > before
        return "failed", f"{finding}: {trial.why}"

    def _evidence(self) -> int:
        return sum(bool(trial.nodes) and trial.outcome in FAILURES for trial in self.lab.journal.trials.values())

    def _credit(self, whole: Example, trial: Trial) -> None:
        """Its nodes count as having passed. That keeps a limit from reaching further than it must."""
        anatomy = Anatomy(whole, self.lab.runtime)
        nodes = [anatomy.facts(node, anatomy.nodes) for node in anatomy.telling_nodes()]
        distinct = {(node["op"], profile_of(node)): node for node in nodes}
        self.lab.journal.add(replace(trial, nodes=list(distinct.values()), real=len(anatomy.nodes) > 1 or not nodes))

    def _trace(self, whole: Example) -> str:
        anatomy = Anatomy(whole, self.lab.runtime)
        nodes = anatomy.nodes if len(anatomy.nodes) == 1 else anatomy.smallest_failure(self.lab)
        part = anatomy.cut(nodes) if nodes else None
        if not part or nodes[-1].domain or (trial := self.lab.examine(part)).outcome not in FAILURES:
            write_case(
                folder := self.lab.journal.folder / "unexplained" / whole.name,
                whole.model,
                DataSet(whole.inputs, whole.outputs),
            )
            return f"no part of it fails alone; see {folder}"
        may_be_tie = len(nodes) > 1 and nodes[-1].op_type in JUMPING and trial.outcome != Outcome.REFUSED
        if len(nodes) <= LONGEST_CHAIN and not may_be_tie:
            trial = replace(trial, nodes=[anatomy.facts(nodes[-1], nodes[:-1])], real=len(anatomy.nodes) > 1)
        self.lab.journal.add(trial, part)
        return f"{len(nodes)} nodes ({part.name.partition(': ')[2]}) fail in {self.lab.journal.case_of(trial)}"
