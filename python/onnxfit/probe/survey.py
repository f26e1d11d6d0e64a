"""Chooses the examples to try for one op: each should tell something new, and differ little from one that passed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from onnxfit.probe.base import Base
from onnxfit.probe.example import Example, as_type, recomputed, with_defaults, with_stored
from onnxfit.probe.explain import Explainer, failure_of
from onnxfit.probe.facts import facts_of, schema_of, type_name, typed_slots, versions_of
from onnxfit.probe.families.words import TYPES
from onnxfit.probe.frames import Frame, nearest
from onnxfit.probe.journal import Outcome, Trial
from onnxfit.probe.lab import Lab
from onnxfit.probe.traits import LAST_RESORT, profile_of, traits_of

GIVE_UP_AFTER = 12  # Failures, if nothing has passed.
BLAME_AFTER = 2  # Failures with the same untried traits, after which those are not tried again.
Marks = frozenset[Any]


def in_range(example: Example, opsets: range, lab: Lab) -> Example | None:
    opset = nearest(opsets, example.opset)
    if opset < versions_of(example.node.op_type)[0]:
        return None
    return example if opset == example.opset else recomputed(example, lab.runtime, {}, opset)


def oddity(example: Example) -> int:
    """The least odd are tried first."""
    if example.name.endswith("+usual"):
        return 0
    ranks = [array.ndim if array.size else 0 for array in example.inputs.values()]
    return 1 + len(example.node.attribute) + len(example.outputs) + 3 * any(not 0 < rank < 5 for rank in ranks)


def marks_of(example: Example) -> tuple[Marks, Marks]:
    """The example's traits, and the pairs of those that may interact."""
    pairs = zip(traits_of(example.node.op_type), profile_of(facts_of(example)), strict=True)
    marks = [(trait.name, value) for trait, value in pairs if trait.cost < LAST_RESORT]
    telling = [mark for mark in marks if not mark[0].endswith("-type") and mark[1] is not None]
    special = [("values", example.name)] * example.name.endswith("+values")
    return frozenset([*marks, *special]), frozenset(combinations(telling, 2))


class OpSurvey:
    def __init__(self, lab: Lab, base: Base, frame: Frame, budget: int) -> None:
        self.lab, self.base, self.frame, self.budget = lab, base, frame, budget
        self.passed: list[Example] = []
        self.failed_examples: list[Example] = []
        self.failures: list[Trial] = []
        self.failed: list[Marks] = []
        self.attempted: set[str] = set()
        self.proven: set[Any] = set()
        self.tried_pairs: set[Any] = set()
        self.silent = 0  # The failures that were no refusals.

    def run(self, pool: Sequence[Example]) -> None:
        usable = (example for example in pool if self.frame.edges.can_carry(example))
        stamped = filter(None, (in_range(example, self.frame.opsets, self.lab) for example in usable))
        every = [(example, *marks_of(example)) for example in self.base.accepted(list(stamped))]
        common = Counter(mark for _, marks, _ in every for mark in marks)
        every.sort(key=lambda each: (oddity(each[0]), -sum(common[mark] for mark in each[1])))
        # Other types wait until a form is known that works, or they would get the blame for one that does not.
        candidates = [each for each in every if ("in0-type", "float") in each[1]] or every
        others = [each for each in every if ("in0-type", "float") not in each[1]] if candidates is not every else []
        while not self.passed and candidates and len(self.failed) < GIVE_UP_AFTER:
            tried = set().union(*self.failed)
            novelty = [min(len(marks - tried), 1 + len(self.failed) // 2) for _, marks, _ in candidates]
            unlike = novelty.index(max(novelty))
            self.attempt(candidates.pop(unlike if self.failed else 0)[0])
        for example, _, _ in others[: GIVE_UP_AFTER // 3] if not self.passed else ():
            self.attempt(example)
        if not self.passed:
            return
        self.cover_traits(candidates)
        for variant in filter(self.frame.edges.can_carry, self.variants()):
            self.attempt(variant)
        self.cover_traits(others)
        candidates += others
        self.cover_pairs(candidates)
        for example in self.failed_examples[:: 1 + len(self.failed_examples) // self.budget]:
            if twin := with_defaults(example):
                self.attempt(twin)
        self.test_conditions(candidates)

    def attempt(self, example: Example) -> bool:
        if example.digest in self.attempted:
            return self.lab.examine(example).passed
        marks, pairs = marks_of(example)
        self.attempted.add(example.digest)
        trial = self.lab.examine(example, [facts_of(example)])
        self.silent += trial.outcome in (Outcome.WRONG, Outcome.SOMETIMES)
        if trial.passed:
            self.passed.append(example)
            self.proven |= marks
            self.tried_pairs |= pairs
        elif trial.outcome not in (Outcome.DISPUTED, Outcome.EXTREME):
            self.failed_examples.append(example)
            self.failures.append(trial)
            self.failed.append(marks)
        return trial.passed

    def suspects(self) -> list[Marks]:
        """For each failure, the traits that nothing which passed has had."""
        return [suspects for marks in self.failed if (suspects := marks - self.proven)]

    def cover_traits(self, candidates: list[tuple[Example, Marks, Marks]]) -> None:
        for _ in range(8 * self.budget):
            suspects = self.suspects()
            novel = [
                (oddity(example) > 0, len(new), position)
                for position, (example, marks, _) in enumerate(candidates)
                if (new := marks - self.proven) and sum(each <= new for each in suspects) < BLAME_AFTER
            ]
            if not novel:
                return
            self.attempt(candidates.pop(min(novel)[-1])[0])

    def cover_pairs(self, candidates: list[tuple[Example, Marks, Marks]]) -> None:
        """Each failure earns further trials, which help to tell its cause from a coincidence."""
        candidates = [each for each in candidates if each[1] <= self.proven]
        before, trials = len(self.failed), 0
        while candidates and trials < min(self.budget + 2 * (len(self.failed) - before + self.silent), 8 * self.budget):
            gain, position = max((len(pairs - self.tried_pairs), -i) for i, (_, _, pairs) in enumerate(candidates))
            if not gain and not self.silent:
                return
            self.attempt(candidates.pop(-position)[0])
            trials += 1

    def test_conditions(self, candidates: list[tuple[Example, Marks, Marks]]) -> None:
        """Tries to refute each explanation: with what it refuses, and is least like the failures; and with what it
        lets pass, and is most like them."""
        traits = traits_of(self.passed[0].node.op_type)
        for _ in range(self.budget // 2 if self.failures else 0):
            left = [each for each in candidates if each[0].digest not in self.attempted]
            left = [each for each in left if all(mark in self.proven for mark in each[1] if mark[0].endswith("-type"))]
            untried = [profile_of(facts_of(example)) for example, _, _ in left]
            passes = {profile_of(facts_of(example)): oddity(example) == 0 for example in self.passed}
            explanations = Explainer(traits, [*map(failure_of, self.failures)], passes, untried).conditions()
            refusals = Counter(i for explanation in explanations for i in explanation.untried)
            accepted, surprises = [i for i in range(len(left)) if i not in refusals], 0
            for _, failures, refused in explanations:
                distances = [min(len(marks ^ self.failed[i]) for i in failures) for _, marks, _ in left]
                doubtful = (i for i in refused if refusals[i] == 1)
                for i in sorted(doubtful, key=lambda i: (oddity(left[i][0]) > 0, -distances[i]))[:2]:
                    surprises += self.attempt(left[i][0])
                for i in sorted(accepted, key=distances.__getitem__)[:2]:
                    surprises += not self.attempt(left[i][0])
            if not surprises:
                return

    def variants(self) -> Iterator[Example]:
        """Of examples that passed: other opsets, other types, and each input stored or not."""
        op, first = self.passed[0].node.op_type, self.passed[0]
        for opset in sorted({max(v, self.frame.opsets[0]) for v in versions_of(op) if v <= self.frame.opsets[-1]}):
            version = schema_of(op, opset).since_version
            restamped = filter(None, (recomputed(seed, self.lab.runtime, {}, opset) for seed in list(self.passed)))
            for _ in range(GIVE_UP_AFTER // 3):
                if not any(schema_of(op, each.opset).since_version == version for each in self.passed):
                    yield from islice(restamped, 1)
        newest = max(self.passed, key=lambda example: schema_of(op, example.opset).since_version)
        fullest = max(self.passed, key=lambda example: sum(map(bool, example.node.input)))
        for seed in {id(each): each for each in (first, newest, fullest)}.values():
            yield from self.retyped(seed)
        for name in list(filter(None, dict.fromkeys(fullest.node.input)))[:9]:
            yield from filter(None, [with_stored(fullest, list(set(fullest.stored) ^ {name}))])

    def retyped(self, seed: Example) -> Iterator[Example]:
        node, tensors = seed.node, seed.tensors
        for slots in typed_slots(node.op_type, seed.opset).values():
            positions = [int(slot[2:]) for slot in slots if slot.startswith("in")]
            last = len(schema_of(node.op_type, seed.opset).inputs) - 1  # It may be variadic.
            names = [name for i, name in enumerate(node.input) if name and min(i, last) in positions]
            for dtype in TYPES if names else ():
                mark = (f"{slots[0]}-type", type_name(dtype))
                if mark not in self.proven and sum(mark in marks for marks in self.failed) < BLAME_AFTER:
                    changes = {name: as_type(np.asarray(tensors[name]), dtype) for name in names}
                    yield from filter(None, [recomputed(seed, self.lab.runtime, changes)])
