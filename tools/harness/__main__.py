"""Runs cases on real backends. The exit code is 1 for any false-fit, wrong, caught or crash."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from onnxfit.probe.cases import Case, find_cases
from onnxfit.probe.program import Onnxfit
from onnxfit.probe.runner import Backend
from tools.harness import convert, releases, truth
from tools.harness.backends import BACKENDS, STAND_IN
from tools.harness.conformance import backdated, conformance, restamped
from tools.harness.install import HarnessError
from tools.harness.judge import judge_untouched
from tools.harness.probes import probes
from tools.harness.results import Result, faults, tally

SUITES: dict[str, Callable[[], Path]] = {suite.__name__: suite for suite in (conformance, restamped, backdated, probes)}


def backend_named(name: str) -> Backend:
    if name not in BACKENDS:
        raise HarnessError(f"There is no backend '{name}'. There are: {', '.join(BACKENDS)}.")
    return BACKENDS[name]


def chosen_cases(args: argparse.Namespace) -> list[Case]:
    cases = find_cases(SUITES[args.cases]() if args.cases in SUITES else Path(args.cases), args.only or ())
    if not cases:
        raise HarnessError(f"No cases found in '{args.cases}'. Name one of {', '.join(SUITES)}, or a folder of cases.")
    return cases


def publish(results: list[Result], args: argparse.Namespace, remark: str = "") -> bool:
    """Prints the faults and a summary. True if there is no fault."""
    for fault in faults(results):
        print(fault)
    print(f"{args.target}, {args.cases}: {tally(results)}{remark}")
    if args.tsv:
        args.tsv.write_text("".join(f"{result}\n" for result in results))
    return not faults(results)


def run_untouched(args: argparse.Namespace) -> bool:
    cases = chosen_cases(args)
    outcomes = judge_untouched(backend_named(args.target), cases, args.fresh)
    publish([Result(case.name, *outcome) for case, outcome in zip(cases, outcomes, strict=True)], args)
    return True


def run_truth(args: argparse.Namespace) -> bool:
    results = truth.check_table(Onnxfit(args.onnxfit), backend_named(args.target), chosen_cases(args), args.fresh)
    return publish(results, args, f"; accepts {truth.accepted_share(results):.1%} of those that run correctly")


def run_releases(args: argparse.Namespace) -> bool:
    cases = chosen_cases(args)
    results = releases.find_faults(Onnxfit(args.onnxfit), cases, args.stride, args.fresh)
    for result in results:
        print(result)
    print(f"{args.cases}: {len(cases)} cases, {len({result.case for result in results})} with a fault")
    if args.tsv:
        args.tsv.write_text("".join(f"{result}\n" for result in results))
    return not results


def run_convert(args: argparse.Namespace) -> bool:
    stood_in_for = args.target.startswith("opset-") and not args.backend
    backend = STAND_IN if stood_in_for else backend_named(args.backend or args.target)
    conversion = convert.Conversion(Onnxfit(args.onnxfit), args.target, not args.no_retype, args.fix_shapes)
    results = conversion.run(chosen_cases(args), backend)
    lost = convert.lost_cases(results, args.must_pass) if args.must_pass else []
    for result in lost:
        print(f"no longer passes: {result}")
    if args.write_passes:
        args.write_passes.write_text("".join(f"{r.case}\n" for r in results if r.outcome in convert.PASSES))
    return publish(results, args) and not lost


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.harness", description=__doc__)
    modes = parser.add_subparsers(required=True)

    def add_mode(name: str, run: Callable[[argparse.Namespace], bool], doc: str | None) -> argparse.ArgumentParser:
        summary = (doc or "").partition("\n")[0]
        mode = modes.add_parser(name, help=summary, description=doc, formatter_class=argparse.RawTextHelpFormatter)
        mode.set_defaults(run=run)
        if run is not run_releases:
            mode.add_argument("target")
        mode.add_argument("cases", nargs="?", default="conformance", help=f"{', '.join(SUITES)}, or a folder")
        mode.add_argument("--only", action="append", metavar="GLOB", help="only the cases so named; repeats")
        mode.add_argument("--tsv", type=Path, metavar="FILE", help="write every case's outcome here")
        return mode

    running = add_mode("run", run_untouched, "Runs untouched cases on the backend, without onnxfit.")
    checking = add_mode("truth", run_truth, truth.__doc__)
    converting = add_mode("convert", run_convert, convert.__doc__)
    sweeping = add_mode("releases", run_releases, releases.__doc__)
    sweeping.add_argument("--stride", type=int, choices=range(1, 33), default=1, metavar="N", help="see above")
    for mode in (running, checking, sweeping):
        mode.add_argument("--fresh", action="store_true", help="run the backend again, although outcomes are cached")
    for mode in (checking, converting, sweeping):
        mode.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    converting.add_argument("--backend", help="where to run the results, if not on the target's own backend")
    converting.add_argument("--fix-shapes", action="store_true", help="fix inputs at the first data set's sizes")
    converting.add_argument("--no-retype", action="store_true", help="do not pass --allow-retype")
    converting.add_argument("--must-pass", type=Path, metavar="FILE", help="fail unless the cases listed here pass")
    converting.add_argument("--write-passes", type=Path, metavar="FILE", help="write such a list")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    try:
        return 0 if args.run(args) else 1
    except (HarnessError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
