"""What the harness finds, case by case."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple


class Result(NamedTuple):
    case: str
    outcome: str
    why: str = ""

    def __str__(self) -> str:
        return "\t".join(self)


FAULTS = ("false-fit", "wrong", "caught", "crash")


def faults(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.outcome in FAULTS]


def count(results: Sequence[Result], *outcomes: str) -> int:
    return sum(result.outcome in outcomes for result in results)


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.outcome for result in results).most_common()
    return f"{len(results)} cases: " + ", ".join(f"{number} {outcome}" for outcome, number in counts)
