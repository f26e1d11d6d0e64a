"""Finds the simplest conditions that hold for all of an op's failures, and for few of the nodes that passed.

It is a weighted set cover. A condition costs more for each clause, the more so the more far-fetched that is, and for
each node that it refuses although it passed. Sets of nodes are bit masks.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from onnxfit.probe.traits import LAST_RESORT, LIKELY, Trait

MOST_CLAUSES, BEAM = 3, 12
LOST_PROBE, LOST_REAL_NODE = 1.5, 6.0
LUCK = 0.03  # What a pass counts for against a fault that needs particular data.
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
    follows_data: bool = False
    needs_producer: bool = False  # It passes on its own, and fails after some other node.


def literal(value: Any) -> str:
    return f"'{value}'" if isinstance(value, str) else str(value)


def clauses_of(trait: Trait, values: Sequence[Any]) -> Iterator[tuple[Clause, list[bool]]]:
    """All that can be said with a trait, and for which of the values each holds."""
    if trait.kind == "flag":
        yes, no = (re.sub(r"\[(.*?)\|(.*?)\]", choice, trait.words) for choice in (r"\1", r"\2"))
        negated = f"not {trait.term}" if " " not in trait.term.partition("(")[0] else f"not ({trait.term})"
        yield Clause(trait.name, trait.term, yes, trait.cost), list(values)
        yield Clause(f"not-{trait.name}", negated, no, trait.cost + 0.3), [not value for value in values]
        return
    known = sorted({value for value in values if value is not None}, key=lambda value: (str(type(value)), value))
    for value in known:
        name, text = f"{trait.name}-{value}", literal(value)

        def clause(prefix: str, sign: str, words: str, extra: float) -> Clause:
            return Clause(
                prefix + name, f"{trait.term} {sign} {text}", f"{trait.words} is {words}{value}", trait.cost + extra
            )  # noqa: B023

        if trait.kind == "choice" or trait.cost < LAST_RESORT:
            yield clause("", "==", "", 0.3 * (trait.kind == "number")), [each == value for each in values]
        if trait.cost < LAST_RESORT and trait.term != "opset":
            yield clause("not-", "!=", "not ", 0.1 + 0.3 * (trait.kind == "number")), [each != value for each in values]
        if trait.kind == "number":
            if trait.term != "opset":  # Its value here is that of the op's version, which stands for a range.
                yield clause("above-", ">", "above ", 0), [each is not None and each > value for each in values]
            else:
                yield clause("from-", ">=", "at least ", 0), [each >= value for each in values]
            yield clause("below-", "<", "below ", 0.1), [each is not None and each < value for each in values]


def mask(flags: Sequence[bool]) -> int:
    return sum(1 << i for i, flag in enumerate(flags) if flag)


Condition = tuple[tuple[Clause, ...], int]  # Its clauses, and the nodes for which all of them hold.


class Explainer:
    def __init__(self, traits: Sequence[Trait], failures: Sequence[Failure], passes: dict[Profile, bool]) -> None:
        """`passes` tells of each profile whether a real model has it."""
        self.failures = failures
        self.failed = (1 << len(failures)) - 1
        self.everything = (1 << len(failures) + len(passes)) - 1
        self.real = mask(list(passes.values())) << len(failures)
        self.probed = self.everything & ~self.failed & ~self.real
        columns = zip(*(failure.profile for failure in failures), *passes, strict=True)
        said = (pair for trait, values in zip(traits, columns, strict=True) for pair in clauses_of(trait, values))
        self.clauses = [(clause, mask(flags)) for clause, flags in said if not clause.text.startswith("opset ==")]
        self.clauses.sort(key=lambda pair: pair[0].cost)

    def price(self, condition: Condition, open_failures: int, weight: float, kept: int) -> float:
        clauses, nodes = condition
        lost = nodes & kept
        losses = LOST_PROBE * (lost & self.probed).bit_count() + LOST_REAL_NODE * (lost & self.real).bit_count()
        return (1 + sum(clause.cost for clause in clauses) + weight * losses) / (nodes & open_failures).bit_count()

    def best_for(self, index: int, open_failures: int, kept: int) -> tuple[float, Condition]:
        failure = self.failures[index]
        true = [(clause, nodes) for clause, nodes in self.clauses if nodes >> index & 1]
        producers = [((clause,), nodes) for clause, nodes in true if "-producer-" in clause.name]
        beam: list[Condition] = producers if failure.needs_producer and producers else [((), self.everything)]
        usable: dict[int, Clause] = {}
        for clause, nodes in true:
            if "-producer-" not in clause.name and (clause.cost < LIKELY + 0.55 or not failure.follows_data):
                usable.setdefault(nodes, clause)

        def price(condition: Condition) -> float:
            return self.price(condition, open_failures, LUCK if failure.follows_data else 1, kept)

        found = list(beam)
        for _ in range(MOST_CLAUSES):
            longer: dict[int, Condition] = {}
            for clauses, nodes in beam:
                for more, clause in usable.items():
                    if nodes & ~more & ~self.failed:
                        longer.setdefault(nodes & more, ((*clauses, clause), nodes & more))
            beam = sorted(longer.values(), key=price)[:BEAM]
            found += beam
        return min(((price(condition), condition) for condition in found), key=lambda pair: pair[0])

    def conditions(self) -> list[tuple[tuple[Clause, ...], list[int]]]:
        """Each with the positions of the failures that it explains."""
        chosen: list[Condition] = []
        left, kept = self.failed, self.everything
        while left:
            positions = [i for i in range(len(self.failures)) if left >> i & 1]
            sample = positions[:: max(1, len(positions) // 8)]
            chosen.append(min((self.best_for(i, left, kept) for i in sample), key=lambda pair: pair[0])[1])
            left, kept = left & ~chosen[-1][1], kept & ~chosen[-1][1]
        for condition in list(chosen):  # A later one may have made it needless.
            others = 0
            for each in chosen:
                others |= each[1] if each is not condition else 0
            if not condition[1] & self.failed & ~others:
                chosen.remove(condition)
        return [(clauses, [i for i in range(len(self.failures)) if nodes >> i & 1]) for clauses, nodes in chosen]
