"""Runs generators, and sums up what became of their cases."""

import textwrap
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

from .batch import command_line, run_batch
from .sample import Ticket

BATCH = 200
STATUSES = ("right", "failed", "declined", "unchanged", "unproven", "discarded")


def batches(generators, seed, lap=0):
    """Lap 0 of seed 0 is what CI runs."""
    groups = defaultdict(list)
    for generator in generators:
        for number in range(lap * generator.cases, (lap + 1) * generator.cases):
            ticket = Ticket(generator, seed, number)
            groups[command_line(ticket)].append(ticket)
    return [group[start : start + BATCH] for group in groups.values() for start in range(0, len(group), BATCH)]


def describe(outcome):
    ticket = outcome.ticket
    return "\n".join([
        f"{ticket.generator.name} (for {' '.join(ticket.generator.rules) or 'any rule'}), seed {ticket.seed}, "
        f"case {ticket.number}: {outcome.kind or outcome.status}",
        textwrap.indent(outcome.detail, "  "),
        f"  options: {' '.join(command_line(ticket))}",
        f"  applied: {' '.join(outcome.rules)}",
        f"  repeat:  {ticket.command}",
        textwrap.indent(outcome.listing, "    "),
    ])  # fmt: skip


class Campaign:
    def __init__(self):
        self.counts = defaultdict(Counter)  # By generator, of statuses.
        self.reasons = defaultdict(Counter)  # By generator, of why cases were declined or discarded.
        self.proven = Counter()  # By rule, the cases of its own generators in which it fired and was right.
        self.groups = defaultdict(list)  # By generator and kind, the failed outcomes.

    def run(self, batches, jobs=1):
        if jobs == 1:
            return self.record(map(run_batch, batches))
        with ProcessPoolExecutor(jobs) as pool:
            self.record(pool.map(run_batch, batches))

    def record(self, results):
        for outcome in (outcome for outcomes in results for outcome in outcomes):
            generator = outcome.ticket.generator
            self.counts[generator.name][outcome.status] += 1
            if outcome.status == "right":
                self.proven.update(set(outcome.rules) & set(generator.rules))
            elif outcome.status == "failed":
                self.groups[generator.name, outcome.kind].append(outcome)
            elif outcome.detail:
                self.reasons[generator.name][f"{outcome.status}: {outcome.detail[:300]}"] += 1

    def failures(self, name):
        """For each kind of failure of this generator, the shortest case."""
        return [
            f"{len(group)} like this: {describe(min(group, key=lambda outcome: len(outcome.listing)))}"
            for (generator, _), group in self.groups.items()
            if generator == name
        ]

    def complaints(self, generator):
        """Its failures, and the ways in which it tests too little."""
        counts = self.counts[generator.name]
        weak = [f"{rule} never fired in a case that was right" for rule in generator.rules if not self.proven[rule]]
        if counts["discarded"] * 2 > counts.total():
            weak.append("more than half of the cases were discarded")
        if not counts["right"] and not weak:
            weak.append("no case was right")
        why = self.common_reasons(generator.name)
        return self.failures(generator.name) + [f"{generator.name}: {text}{why}" for text in weak]

    def common_reasons(self, name):
        return "".join(f"\n    {count} {reason}" for reason, count in self.reasons[name].most_common(4))

    def table(self, with_reasons):
        lines = [f"{'':40}" + "".join(f"{status:>10}" for status in STATUSES)]
        for name, counts in [*sorted(self.counts.items()), ("all", sum(self.counts.values(), Counter()))]:
            row = f"{name:40}" + "".join(f"{counts[status] or '.':>10}" for status in STATUSES)
            lines.append(row + self.common_reasons(name) * with_reasons)
        return "\n".join(lines)
