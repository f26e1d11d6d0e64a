"""Finds the cases that `onnxfit check` accepts and a release of ONNX Runtime fails on, and names those releases.

With --stride N it runs every Nth release, and bisects between two of those for the cases on which they differ. That
is several times faster, and misses a fault that comes and goes in between.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from onnxfit.probe.cases import Case
from onnxfit.probe.program import Onnxfit
from tools.harness.backends import ONNXRUNTIMES
from tools.harness.judge import FAILURES, Outcome, judge_untouched
from tools.harness.results import FAULTS, Result
from tools.harness.truth import compare

Outcomes = dict[Case, Outcome]


def bisect(run: Callable[[int, list[Case]], Outcomes], count: int, cases: list[Case], stride: int) -> list[Outcomes]:
    """The outcomes on each of `count` releases. A case that fares alike on two is taken to fare so between them."""
    found = {index: run(index, cases) for index in sorted({*range(0, count, stride), count - 1})}
    gaps = list(pairwise(found))
    while gaps:
        low, high = gaps.pop()
        if high - low > 1:
            middle = (low + high) // 2
            changed = [case for case in cases if found[low][case].verdict != found[high][case].verdict]
            found[middle] = found[low] | run(middle, changed)
            gaps += [(low, middle), (middle, high)]
    return [found[index] for index in range(count)]


def in_ranges(indices: Sequence[int]) -> str:
    """Releases, as the `versions` of a limit."""
    runs = [[index for _, index in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])]
    names = [backend.target.removeprefix("onnxruntime-") for backend in ONNXRUNTIMES]
    return ", ".join(names[run[0]] + f"-{names[run[-1]]}" * (len(run) > 1) for run in runs)


def find_faults(onnxfit: Onnxfit, cases: list[Case], stride: int = 1, fresh: bool = False) -> list[Result]:
    def run(index: int, chosen: list[Case]) -> Outcomes:
        return dict(zip(chosen, judge_untouched(ONNXRUNTIMES[index], chosen, fresh), strict=True))

    faults: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for index, outcomes in enumerate(bisect(run, len(ONNXRUNTIMES), cases, stride)):
        failed = [case for case in cases if outcomes[case].verdict in FAILURES]
        entries = onnxfit.run("check", [case.model for case in failed], ["--target", ONNXRUNTIMES[index].target])
        for case, entry in zip(failed, entries, strict=True):
            if (result := compare(case, entry, outcomes[case])).outcome in FAULTS:
                faults[case.name, result.outcome][index] = result.why
    return [Result(*key, f"{in_ranges(list(whys))}: {whys[max(whys)]}") for key, whys in sorted(faults.items())]
