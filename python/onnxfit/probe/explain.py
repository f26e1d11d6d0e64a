"""Finds the simplest conditions that hold for all of an op's failures, and for few of the nodes that passed.

It is a weighted set cover. A condition costs more for each clause, the more so the more far-fetched that is, and for
each node that it refuses although it passed. Sets of nodes are bit masks.
"""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from onnxfit.probe.journal import Outcome, Trial
from onnxfit.probe.traits import LAST_RESORT, PLAUSIBLE, Trait, profile_of

MOST_CLAUSES, BEAM = 3, 12
LOST_REAL_NODE = 6.0
# A probe that passed counts for less against a silent fault, since it may have passed by luck.
LOST_PROBE, LOST_LUCKY_PROBE = 1.5, 0.5
# Each with its words, and what it adds to a trait's cost.
COMPARISONS = {
    "==": (operator.eq, "", 0.0),
    "!=": (operator.ne, "not ", 0.1),
    ">": (operator.gt, "above ", 0.0),
    ">=": (operator.ge, "at least ", 0.0),
    "<": (operator.lt, "below ", 0.1),
}
Profile = tuple[Any, ...]


@dataclass(frozen=True)
class Clause:
    name: str
    text: str
    words: str
    cost: float


@dataclass(frozen=True)
class Failure:
    profile: Profile
    silent: bool = False
    real: bool = False  # Only for a node of a real model can a size be the cause.
    follows_data: bool = False
    needs_producer: bool = False  # It passes on its own, and fails after some other node.


def failure_of(trial: Trial) -> Failure:
    [node] = trial.nodes
    has_producer = any(value and value["producer"] for value in node["inputs"])
    silent, follows_data = trial.outcome != Outcome.REFUSED, trial.outcome == Outcome.SOMETIMES
    return Failure(profile_of(node), silent, trial.real, follows_data, has_producer)


def literal(value: Any) -> str:
    return f"'{value}'" if isinstance(value, str) else str(value)


def clauses_of(trait: Trait, values: Sequence[Any]) -> Iterator[tuple[Clause, list[bool]]]:
    """All that can be said with a trait, and for which of the values each holds."""
    if trait.kind == "flag":
        yes, no = (re.sub(r"\[(.*?)\|(.*?)\]", choice, trait.words) for choice in (r"\1", r"\2"))
        is_one_term = re.fullmatch(r"[\w.]+|(any|surely)\(.*\)", trait.term)
        negated = f"not {trait.term}" if is_one_term else f"not ({trait.term})"
        yield Clause(trait.name, trait.term, yes, trait.cost), list(values)
        yield Clause(f"not-{trait.name}", negated, no, trait.cost + 0.3), [not value for value in values]
        return
    is_number, is_opset = trait.kind == "number", trait.term == "opset"
    signs = ["==", "!="] if not is_number or (trait.cost < LAST_RESORT and not is_opset) else []
    # The opset's value here is that of the op's version, which stands for a range.
    signs += [">=" if is_opset else ">", "<"] if is_number else []
    for value, sign in product(sorted({each for each in values if each is not None}, key=str), signs):
        holds, words, extra = COMPARISONS[sign]
        name, text = f"{trait.name}-{words}{value}", f"{trait.term} {sign} {literal(value)}"
        cost = trait.cost + extra + 0.3 * (is_number and sign in ("==", "!="))
        flags = [sign == "!=" if each is None else holds(each, value) for each in values]
        yield Clause(name, text, f"{trait.words} is {words}{value}", cost), flags


def may_explain(clause: Clause, failure: Failure, has_twin: bool) -> bool:
    if clause.name.endswith("-spelled"):
        return has_twin
    if failure.follows_data:
        return clause.cost < PLAUSIBLE and ("attr." in clause.text or "floats" in clause.text)
    return clause.cost < LAST_RESORT or failure.real


def mask(flags: Sequence[bool]) -> int:
    return sum(1 << i for i, flag in enumerate(flags) if flag)


def members(nodes: int) -> list[int]:
    return [i for i in range(nodes.bit_length()) if nodes >> i & 1]


class Explanation(NamedTuple):
    clauses: tuple[Clause, ...]
    failures: list[int]  # The positions of those that it explains,
    untried: list[int]  # and of those that it would refuse.


Condition = tuple[tuple[Clause, ...], int]  # Its clauses, and the nodes for which all of them hold.


class Explainer:
    def __init__(
        self,
        traits: Sequence[Trait],
        failures: Sequence[Failure],
        passes: dict[Profile, bool],
        untried: Sequence[Profile] = (),
    ) -> None:
        """`passes` tells of each profile whether a real model has it. Those that are untried decide nothing."""
        self.failures, self.tried = failures, len(failures) + len(passes)
        self.failed = (1 << len(failures)) - 1
        self.everything = (1 << self.tried + len(untried)) - 1
        self.real = mask(list(passes.values())) << len(failures)
        self.probed = mask([not real for real in passes.values()]) << len(failures)
        self.traits = traits
        self.meanings = {self.meaning(profile) for profile in passes}
        columns = zip(*(failure.profile for failure in failures), *passes, *untried, strict=True)
        said = (pair for trait, values in zip(traits, columns, strict=True) for pair in clauses_of(trait, values))
        self.clauses = [(clause, mask(flags)) for clause, flags in said]
        self.clauses.sort(key=lambda pair: pair[0].cost)

    def meaning(self, profile: Profile) -> Profile:
        """Without which defaults are written out. That is blamed only if the same node passed in another spelling."""
        return tuple(
            value for trait, value in zip(self.traits, profile, strict=True) if not trait.name.endswith("-spelled")
        )

    def price(self, condition: Condition, open_failures: int, probe_loss: float, kept: int) -> float:
        clauses, nodes = condition
        lost = nodes & kept
        losses = probe_loss * (lost & self.probed).bit_count() + LOST_REAL_NODE * (lost & self.real).bit_count()
        return (1 + sum(clause.cost for clause in clauses) + 2 * (len(clauses) == MOST_CLAUSES) + losses) / (
            nodes & open_failures
        ).bit_count()

    def best_for(self, index: int, open_failures: int, kept: int) -> tuple[float, Condition]:
        failure = self.failures[index]
        true = [(clause, nodes) for clause, nodes in self.clauses if nodes >> index & 1]
        producers: list[Condition] = [((clause,), nodes) for clause, nodes in true if "-producer-" in clause.name]
        beam: list[Condition] = producers if failure.needs_producer and producers else [((), self.everything)]
        usable: dict[int, Clause] = {}
        for clause, nodes in true:
            if "-producer-" not in clause.name and may_explain(
                clause, failure, self.meaning(failure.profile) in self.meanings
            ):
                usable.setdefault(nodes, clause)

        def price(condition: Condition) -> float:
            return self.price(condition, open_failures, LOST_LUCKY_PROBE if failure.silent else LOST_PROBE, kept)

        found = list(beam)
        for _ in range(MOST_CLAUSES):
            longer: dict[int, Condition] = {}
            for clauses, nodes in beam:
                for more, clause in usable.items():
                    if nodes & ~more & (self.probed | self.real):
                        longer.setdefault(nodes & more, ((*clauses, clause), nodes & more))
            beam = sorted(longer.values(), key=price)[:BEAM]
            found += beam
        return min(((price(condition), condition) for condition in found), key=lambda pair: pair[0])

    def conditions(self) -> list[Explanation]:
        chosen: list[Condition] = []
        left, kept = self.failed, self.everything
        while left:
            positions = members(left)
            sample = positions[:: max(1, len(positions) // 8)]
            chosen.append(min((self.best_for(i, left, kept) for i in sample), key=lambda pair: pair[0])[1])
            left, kept = left & ~chosen[-1][1], kept & ~chosen[-1][1]
        for condition in list(chosen):  # A later one may have made it needless.
            others = 0
            for each in chosen:
                others |= each[1] if each is not condition else 0
            if not condition[1] & self.failed & ~others:
                chosen.remove(condition)
        return [
            Explanation(clauses, members(nodes & self.failed), members(nodes >> self.tried))
            for clauses, nodes in chosen
        ]
