"""The whole measurement: the frame, each op, and then rounds of whole models."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from onnxfit._errors import InputError
from onnxfit.probe.backends import REFERENCE
from onnxfit.probe.base import Base
from onnxfit.probe.frames import Frame, FrameSurvey
from onnxfit.probe.journal import Journal, Outcome, Trial
from onnxfit.probe.lab import Lab
from onnxfit.probe.models import Student, find_models
from onnxfit.probe.pool import cached_pool
from onnxfit.probe.runner import Backend, Runner
from onnxfit.probe.survey import OpSurvey
from onnxfit.probe.table import Table, make_table
from onnxfit.probe.writing import target_file

BUDGET, ROUNDS = 8, 6


class Progress:
    """One line that is redrawn in a terminal. A log gets it every half minute."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self.stage, self.shown = journal, "", 0.0

    def show(self) -> None:
        is_live = sys.stderr.isatty()
        if time.monotonic() - self.shown > (0.1 if is_live else 30):
            self.shown = time.monotonic()
            line = f"{self.stage}; {len(self.journal.trials)} trials"
            print(f"\r\x1b[K{line}" if is_live else line, end="" if is_live else "\n", file=sys.stderr, flush=True)

    def say(self, line: str) -> None:
        print("\r\x1b[K" * sys.stderr.isatty() + line, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Measurement:
    backend: Backend
    journal: Journal
    base: Base
    ops: Sequence[str] = ("*",)  # Patterns.
    budget: int = BUDGET
    models: Sequence[Path] = ()
    rounds: int = ROUNDS

    def run(self, publish: Callable[[Table], None]) -> Table:
        """`publish` gets each table on the way."""
        progress = Progress(self.journal)
        with Runner(self.backend) as runner, Runner(REFERENCE) as runtime:
            lab = Lab(runner, runtime, self.journal, progress.show)
            cases = [case for path in self.models for case in find_models(path, lab)]
            progress.stage = "versions and types"
            frame = FrameSurvey(lab, self.base).run()
            lab.edges = frame.edges
            self._survey_ops(lab, frame, progress)
            student, draft = Student(lab, self.base), self.journal.folder / "draft.toml"

            def revise() -> Table:
                publish(table := make_table(frame, self.journal, self.base, self.backend.float16))
                header = {"extends": self.base.target} if self.base.target else {}
                header |= {"version": self.base.version} if self.base.version else {}
                draft.write_text(target_file(header, {"": table}, "The table so far."), encoding="utf-8")
                return table

            table = revise()
            if cases and (done := f"challenged {' '.join(map(str, self.models))}") not in self.journal.trials:
                progress.stage = "the nodes of whole models"
                student.challenge(cases, Base(self.base.onnxfit, str(draft)), frame.opsets)
                self.journal.add(Trial(done, "", Outcome.PASS))
                table = revise()
            for number in range(1, self.rounds + 1) if cases else ():
                progress.stage = f"whole models, round {number}"
                result = student.study(cases, str(draft))
                (self.journal.folder / "models.tsv").write_text("".join(f"{line}\n" for line in result.lines))
                progress.say(f"Round {number}: " + ", ".join(f"{n} {what}" for what, n in result.tally.most_common()))
                if not result.learnt:
                    break
                table = revise()
        return table

    def _survey_ops(self, lab: Lab, frame: Frame, progress: Progress) -> None:
        done = f"surveyed {self.budget} {' '.join(self.ops)}"
        if done in self.journal.trials:
            return
        progress.say("Preparing the probes")
        pool = {op: x for op, x in cached_pool(lab.runtime).items() if any(fnmatchcase(op, each) for each in self.ops)}
        if not pool:
            raise InputError(
                f"There are no probes for {', '.join(self.ops)}. Name ops as ONNX spells them: Conv, 'Reduce*'."
            )
        for number, (op, examples) in enumerate(pool.items(), 1):
            progress.stage = f"op {number} of {len(pool)}: {op}"
            OpSurvey(lab, self.base, frame, self.budget).run(examples)
        self.journal.add(Trial(done, "", Outcome.PASS))
