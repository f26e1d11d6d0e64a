"""Checks every property on cases that share a command line, with three runs of onnxfit for all of them."""

import contextlib
import os
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from . import tool
from .case import Discard
from .judge import Judge, Violation
from .sample import Ticket, invalidity, make_sample

# onnxfit waits for the disk at each model that it saves.
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@dataclass
class Outcome:
    ticket: Ticket
    status: str = ""  # "right", "failed", "declined", "unchanged", "unproven" or "discarded"
    kind: str = ""
    detail: str = ""
    rules: list = field(default_factory=list)
    listing: str = ""  # The models and the inputs, as text.


class Trial:
    """One case on its way through a batch. It is open until its outcome has a status."""

    def __init__(self, ticket, path):
        self.outcome, self.path = Outcome(ticket), path
        self.sample = self.report = self.result = self.feed = None
        self.result_path = path.parent / "out" / f"{path.stem}-result.onnx"

    def close(self, status, detail="", kind=""):
        self.outcome.status, self.outcome.detail, self.outcome.kind = status, detail, kind

    @contextlib.contextmanager
    def step(self):
        try:
            yield
        except Discard as reason:
            self.close("discarded", str(reason))
        except Violation as violation:
            self.close("failed", violation.detail, violation.kind)
            self.feed = violation.feed
        except Exception:
            self.close("failed", traceback.format_exc(limit=-4), "the test itself broke")

    def generate(self):
        self.sample = make_sample(self.outcome.ticket)
        self.path.write_bytes(self.sample.model.SerializeToString())

    def receive(self, report):
        self.report = report
        if report["exit_code"] > 1:
            raise Violation(f"exit code {report['exit_code']}", tool.reasons(report))
        ticket = self.outcome.ticket
        if report["exit_code"] == 1 and ticket.generator.total and ticket.target.startswith("opset-"):
            raise Violation("declined", tool.reasons(report))
        if report["exit_code"] == 1:
            return self.close("declined", tool.reasons(report))
        self.outcome.rules = [rewrite["rule"] for rewrite in report["rewrites"]]
        written = Path(report["output"]).rename(self.result_path).read_bytes()
        self.result = onnx.load_from_string(written)
        if fault := invalidity(self.result):
            raise Violation("invalid result", fault)
        inputs, outputs = interface(self.sample.model)
        added = [change["tensor"] for change in report["interface_changes"] if change["code"] == "output-added"]
        if interface(self.result) != (inputs, outputs + added):
            raise Violation("changed interface", "the inputs or outputs have other names")
        if written == self.path.read_bytes():
            self.close("unchanged")

    def expect_same_bytes(self, kind, report):
        if report["exit_code"]:
            raise Violation(kind, f"exit code {report['exit_code']}: {tool.reasons(report)}")
        if Path(report["output"]).read_bytes() != self.result_path.read_bytes():
            raise Violation(kind, f"other bytes, after {[rewrite['rule'] for rewrite in report['rewrites']]}")

    def judge(self, checked, repeated, reconverted):
        if checked["exit_code"]:
            raise Violation("does not fit", tool.reasons(checked))
        self.expect_same_bytes("two runs differ", repeated)
        self.expect_same_bytes("converting again changes it", reconverted)
        right = Judge(self.sample, self.result, self.report, tool.rule_classes()).compare_runs()
        self.close("right" if right else "unproven")

    def listing(self):
        models = {"model": self.sample and self.sample.model, "result": self.result}
        parts = [f"{title}:\n{onnx.printer.to_text(model)}" for title, model in models.items() if model]
        parts += [f"{name} = {np.array_repr(array, 120)}" for name, array in (self.feed or {}).items()]
        notes = self.report.get("assumptions", []) if self.report else []
        return "\n".join(parts + [f"assumes {note['code']}: {note['message']}" for note in notes])


def interface(model):
    stored = {tensor.name for tensor in model.graph.initializer}
    return [x.name for x in model.graph.input if x.name not in stored], [y.name for y in model.graph.output]


def command_line(ticket):
    return f"--target={ticket.target}", *ticket.generator.options


def still_open(trials):
    return [trial for trial in trials if not trial.outcome.status]


def run_batch(tickets, list_all=False):
    options = command_line(tickets[0])
    with tempfile.TemporaryDirectory(dir=SCRATCH) as name:
        folder = Path(name)
        trials = [Trial(ticket, folder / f"{index}.onnx") for index, ticket in enumerate(tickets)]
        for trial in trials:
            with trial.step():
                trial.generate()

        made = still_open(trials)
        for trial, report in zip(made, tool.convert([t.path for t in made], folder / "out", options), strict=True):
            with trial.step():
                trial.receive(report)

        changed = still_open(trials)
        originals, results = [t.path for t in changed], [t.result_path for t in changed]
        checked = tool.check(results, options)
        again = tool.convert(originals + results, folder / "again", options)
        for index, trial in enumerate(changed):
            with trial.step():
                trial.judge(checked[index], again[index], again[len(changed) + index])

    for trial in trials:
        if list_all or trial.outcome.status == "failed":
            trial.outcome.listing = trial.listing()
    return [trial.outcome for trial in trials]
