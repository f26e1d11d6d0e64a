"""Runs property-based tests: CI's cases, more of them for a time, or one case."""

import argparse
import fnmatch
import itertools
import sys
import time

from .batch import run_batch
from .campaign import Campaign, batches, describe
from .generators import all_generators
from .sample import Ticket


def parse_arguments():
    parser = argparse.ArgumentParser("python -m tests.property", description=__doc__)
    parser.add_argument("--rule", action="append", default=[], help="only the generators of this rule; repeats")
    parser.add_argument("--generator", action="append", default=[], help="only those like 'masks.*'; repeats")
    parser.add_argument("--seed", type=int, default=0, help="CI's is 0")
    parser.add_argument("--seconds", type=float, default=0, help="go on with new cases for this long")
    parser.add_argument("--case", type=int, help="run this case alone, and print its model and the result")
    parser.add_argument("--why", action="store_true", help="list why cases were declined or discarded")
    arguments = parser.parse_args()
    arguments.generators = [
        generator
        for name, generator in all_generators().items()
        if set(arguments.rule) & set(generator.rules)
        or any(fnmatch.fnmatch(name, pattern) for pattern in arguments.generator)
        or not (arguments.rule or arguments.generator)
    ]
    if not arguments.generators:
        parser.error("no generator matches")
    return arguments


def run_case(arguments):
    outcomes = [run_batch([Ticket(g, arguments.seed, arguments.case)], list_all=True)[0] for g in arguments.generators]
    print(*map(describe, outcomes), sep="\n\n")
    return any(outcome.status == "failed" for outcome in outcomes)


def run_campaign(arguments):
    campaign = Campaign()
    end = time.monotonic() + arguments.seconds
    campaign.run(batches(arguments.generators, arguments.seed))
    more = (batch for lap in itertools.count(1) for batch in batches(arguments.generators, arguments.seed, lap))
    campaign.run(itertools.takewhile(lambda _: time.monotonic() < end, more))
    complaints = [text for generator in arguments.generators for text in campaign.complaints(generator)]
    print(*complaints, campaign.table(arguments.why), sep="\n\n")
    return bool(complaints)


if __name__ == "__main__":
    arguments = parse_arguments()
    sys.exit(run_campaign(arguments) if arguments.case is None else run_case(arguments))
