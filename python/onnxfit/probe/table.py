"""Makes a table of the trials: each op's opsets and types from what passed, and limits from what still failed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import onnx

from onnxfit.probe.base import Base
from onnxfit.probe.explain import Explainer, failure_of
from onnxfit.probe.facts import NodeFacts, schema_of, slot_types, versions_of
from onnxfit.probe.frames import Frame, runs_of
from onnxfit.probe.journal import FAILURES, Journal, Outcome, Trial
from onnxfit.probe.traits import evaluate, profile_of, scope_of, traits_of

# What may hold for every op: a name, a condition, its words, and the share of such nodes that must have failed.
GENERAL = [
    ("empty-input", "any(v in inputs: surely(v.size == 0) and not v.stored)", "an input is empty", 0.25),
    ("empty-output", "any(v in outputs: surely(v.size == 0))", "a result is empty", 0.25),
    *(
        (f"rank-above-{rank}", f"any(v in {side}: v.rank > {rank})", f"{noun} has more than {rank} axes", 0.75)
        for rank in (6, 5, 4)
        for side, noun in (("inputs", "an input"), ("outputs", "a result"))
    ),
]
LEAST_OPS = 4  # On which a general limit must have shown.
JUMPING = (
    *("ArgMax", "ArgMin", "Ceil", "Equal", "Floor", "Greater", "GreaterOrEqual", "Hardmax", "Less", "LessOrEqual"),
    *("Mod", "Round", "Sign", "TopK"),
)
LONGEST_SOURCE = 110


@dataclass(frozen=True)
class Limit:
    id: str
    kind: str
    when: str
    message: str
    ops: tuple[str, ...] = ()  # None means all.
    on: str = ""  # Or it is about this kind of value.
    source: str = field(default="", compare=False)


@dataclass
class Kernel:
    opsets: list[range]
    types: dict[str, set[str]]  # By slot.

    def takes(self, node: NodeFacts) -> bool:
        has_types = all(dtype in self.types.get(slot, [dtype]) for slot, dtype in slot_types(node).items())
        return has_types and any(node["opset"] in opsets for opsets in self.opsets)


@dataclass
class Table:
    frame: Frame
    float16: bool
    kernels: dict[str, Kernel] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    fast_math: list[str] = field(default_factory=list)  # The ops that went wrong on NaN or an infinity.


def kernel_for(op: str, nodes: Sequence[NodeFacts], opsets: range) -> Kernel:
    seen = {schema_of(op, node["opset"]).since_version for node in nodes}
    candidates = range(max(opsets[0], versions_of(op)[0]), opsets.stop)
    runs = runs_of(opset for opset in candidates if schema_of(op, opset).since_version in seen)
    types = defaultdict(set)
    for node in nodes:
        for slot, dtype in slot_types(node).items():
            types[slot].add(dtype)
    return Kernel(runs, dict(types))


def source_of(trials: Sequence[Trial]) -> str:
    """Without paths, addresses and line numbers, which differ from one run to the next."""
    example = min(trials, key=lambda trial: (trial.outcome == Outcome.REFUSED, len(trial.name)))
    why = " ".join(re.sub(r"\S*/\S+|0x\w+|\[[^\]]*:\d+[^\]]*\]", "", example.why).split())
    why = why if len(why) <= LONGEST_SOURCE else why[: LONGEST_SOURCE - 3] + "..."
    return f"{len(trials)} failed{', one with' if len(trials) > 1 else ''}: {why}"


def limit_for(name: str, when: str, words: str, ops: Iterable[str], trials: Sequence[Trial]) -> Limit:
    refused = all(trial.outcome == Outcome.REFUSED for trial in trials)
    message = "{op} " + ("is refused" if refused else "can be computed wrongly") + f" where {words}" * bool(words) + "."
    name = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    return Limit(name, "refused" if refused else "wrong", when, message, tuple(ops), source=source_of(trials))


def general_limits(passes: Sequence[NodeFacts], failures: list[Trial], ops: Iterable[str]) -> list[Limit]:
    """Takes the failures that they explain out of the list."""
    limits: list[Limit] = []
    scopes = [scope_of(node) for node in passes]
    for name, when, words, share in GENERAL:
        hit = [trial for trial in failures if trial.nodes[0]["op"] in ops and evaluate(when, scope_of(trial.nodes[0]))]
        spared = [scope for scope in scopes if not evaluate(when, scope)]
        is_widespread = len({trial.nodes[0]["op"] for trial in hit}) >= LEAST_OPS
        if is_widespread and len(hit) >= share * (len(hit) + len(scopes) - len(spared)):
            limits = [each for each in limits if each.when.rstrip("0123456789)") != when.rstrip("0123456789)")]
            limits.append(limit_for(name, when, words, (), hit))
            failures[:], scopes = [trial for trial in failures if trial not in hit], spared
    return limits


def limits_of(op: str, failures: Sequence[Trial], passes: Sequence[tuple[NodeFacts, bool]]) -> list[Limit]:
    profiles = {profile_of(node): real for node, real in sorted(passes, key=lambda pair: pair[1])}
    causes = [failure_of(trial) for trial in failures]
    limits = []
    for clauses, explained, _ in Explainer(traits_of(op), causes, profiles).conditions():
        name = "-".join(clause.name for clause in clauses) or "results"
        when, words = " and ".join(each.text for each in clauses), ", and ".join(each.words for each in clauses)
        limits.append(limit_for(name, when, words, [op], [failures[i] for i in explained]))
    return limits


def make_table(frame: Frame, journal: Journal, base: Base, float16: bool) -> Table:
    table = Table(frame, float16)
    passes: dict[str, list[tuple[NodeFacts, bool]]] = defaultdict(list)
    for trial in journal.trials.values():
        for node in trial.nodes if trial.passed else ():
            passes[node["op"]].append((node, trial.real or trial.name.endswith("+usual")))
    failures = [trial for trial in journal.trials.values() if trial.nodes and trial.outcome in FAILURES]
    tried = {trial.nodes[0]["op"] for trial in failures}
    for op in sorted(passes):  # An empty result is right whatever the backend does.
        filled = [node for node, _ in passes[op] if any(x and 0 not in x["shape"] for x in node["outputs"])]
        table.kernels[op] = kernel_for(op, filled, frame.opsets)
    table.kernels = {op: kernel for op, kernel in table.kernels.items() if kernel.opsets}
    failures = base.unforeseen(failures, journal)
    # An op that runs and is never right stays in the table, so that the report can say that it is silently wrong.
    for op in sorted(tried - set(table.kernels)):
        if wrong := [t.nodes[0] for t in failures if t.nodes[0]["op"] == op and t.outcome != Outcome.REFUSED]:
            table.kernels[op] = kernel_for(op, wrong, frame.opsets)
    standard = {schema.name for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain}
    table.missing = sorted(standard - set(table.kernels) - ({"Constant"} if frame.constant else set()))
    failures = [t for t in failures if (kernel := table.kernels.get(t.nodes[0]["op"])) and kernel.takes(t.nodes[0])]
    extremes = [trial.nodes[0] for trial in failures if trial.outcome == Outcome.EXTREME]
    table.fast_math = sorted({node["op"] for node in extremes if "double" not in slot_types(node).values()})
    failures = [trial for trial in failures if trial.outcome != Outcome.EXTREME]
    probed = [node for nodes in passes.values() for node, real in nodes if not real]
    table.limits = general_limits(probed, failures, table.kernels)
    for op in table.kernels:
        if own := [trial for trial in failures if trial.nodes[0]["op"] == op]:
            table.limits += limits_of(op, own, passes[op])
    for name, is_taken, when in (
        ("scalar", frame.edges.scalar_inputs, "value.rank == 0"),
        ("empty", frame.edges.empty_inputs, "surely(value.size == 0)"),
    ):
        if not is_taken:
            table.limits.append(
                Limit(f"{name}-graph-input", "refused", when, f"A graph's input cannot be {name}.", on="input")
            )
    if frame.constant and not frame.plain_constant:
        message = "Constant is refused where it has no tensor as its value."
        table.limits.append(Limit("plain-constant", "refused", "not written.value", message, ("Constant",)))
    if float16 and (jumping := tuple(op for op in JUMPING if op in table.kernels)):
        message = "{op} works on values that were rounded to float16, so a near tie may fall the other way."
        table.limits.append(
            Limit("float16-tie", "warning", "in0.type == 'float' and not in0.constant", message, jumping)
        )
    return table
