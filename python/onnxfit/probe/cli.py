"""Measures what a backend accepts, and writes a target file for it. Run it again to go on after an interruption."""

import argparse
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from onnxfit._errors import Error, InputError
from onnxfit._program import find_program
from onnxfit.probe.backends import BUILT_IN, built_in, by_command, serving
from onnxfit.probe.base import Base
from onnxfit.probe.journal import Journal
from onnxfit.probe.measure import BUDGET, ROUNDS, Measurement
from onnxfit.probe.program import Onnxfit
from onnxfit.probe.runner import Backend
from onnxfit.probe.table import Table
from onnxfit.probe.writing import target_file


def positive(word: str) -> int:
    if not word.isdecimal() or int(word) == 0:
        raise argparse.ArgumentTypeError(f"'{word}' is not a whole number above 0")
    return int(word)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m onnxfit.probe", description=__doc__)
    how = parser.add_mutually_exclusive_group(required=True)
    how.add_argument("--command", help="a shell command that exits with 0 if it accepts the model {}")
    how.add_argument(
        "--runner", help=f"a Python file that defines run(model, inputs, outputs), or {', '.join(BUILT_IN)}"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the target file to write")
    parser.add_argument("--python", default=sys.executable, help="the Python that has the runner's backend")
    parser.add_argument("--float16", action="store_true", help="the backend computes floats in 16 bits")
    parser.add_argument("--least-rank", type=positive, metavar="N", help="it gives no output fewer axes than this")
    parser.add_argument("--extends", metavar="TARGET", help="start from this target, and only add to what it refuses")
    parser.add_argument("--models", type=Path, action="append", default=[], metavar="PATH", help="learn from these too")
    parser.add_argument(
        "--rounds", type=positive, default=ROUNDS, metavar="N", help=f"for --models (default: {ROUNDS})"
    )
    parser.add_argument("--ops", default="*", metavar="OP,...", help="try only these; * stands for any letters")
    parser.add_argument(
        "--effort",
        type=positive,
        default=BUDGET,
        metavar="N",
        help=f"trials of combined traits for each op (default: {BUDGET})",
    )
    parser.add_argument("--timeout", type=positive, default=60, metavar="SECONDS", help="for one model (default: 60)")
    parser.add_argument("--work", type=Path, metavar="FOLDER", help="for the trials (default: beside FILE)")
    parser.add_argument("--onnxfit", type=Path, metavar="PROGRAM", help="in place of the installed one")
    return parser.parse_args()


def backend_for(args: argparse.Namespace) -> Backend:
    if args.command is not None:
        if "{}" not in args.command:
            raise InputError("--command needs {} where the model's path goes: --command 'vendor-compile {}'.")
        backend = by_command(args.command)
    elif not shutil.which(args.python):
        raise InputError(f"--python {args.python} is not a program. Give the path of the backend's interpreter.")
    elif args.runner in BUILT_IN:
        backend = built_in(args.runner, args.runner, "", lambda: [args.python])
    elif Path(args.runner).is_file():
        backend = Backend(args.runner, "", lambda: serving(Path(args.runner), [args.python]))
    else:
        raise InputError(f"The runner {args.runner} is neither a file nor one of {', '.join(BUILT_IN)}.")
    float16, least_rank = args.float16 or backend.float16, args.least_rank or backend.least_rank
    return replace(backend, float16=float16, least_rank=least_rank, seconds=args.timeout)


def write_whole(path: Path, content: str) -> None:
    (unfinished := path.with_name(f".{path.name}.{os.getpid()}")).write_text(content, encoding="utf-8")
    unfinished.replace(path)


def probe(args: argparse.Namespace) -> None:
    output, backend = args.output, backend_for(args)
    if output.suffix != ".toml" or not output.parent.is_dir():
        raise InputError(f"{output} must end in .toml, and be in a folder that exists.")
    remark = "Written by `python -m onnxfit.probe`, which overwrites it. Put changes into a file that extends it."
    if output.exists() and not output.read_text(errors="replace").startswith(f"# {remark}"):
        raise InputError(f"{output} is there, and is not from this tool. Choose another name, or pass it to --extends.")
    is_file = bool(args.extends) and Path(args.extends).is_file()
    program = args.onnxfit or (find_program() if args.extends or args.models else Path())
    base = Base(Onnxfit(program), str(Path(args.extends).absolute()) if is_file else args.extends)
    what = "the exit codes of its compiler, without running a model" if backend.builds_only else "runs of small models"
    header = (
        {"extends": os.path.relpath(args.extends, output.parent) if is_file else args.extends} if args.extends else {}
    )
    header |= {"evidence": "measured", "evidence_phrase": f"going by {what}"}

    def publish(table: Table) -> None:
        write_whole(output, target_file(header, {"": table}, remark))

    journal = Journal(args.work or output.with_suffix(".probe"), args.command or f"{args.python} {args.runner}")
    ops = [op.strip() for op in args.ops.split(",") if op.strip()]
    table = Measurement(backend, journal, base, ops, args.effort, args.models, args.rounds).run(publish)
    print(
        f"Wrote {output}: {len(table.kernels)} ops and {len(table.limits)} limits, from {len(journal.trials)} trials."
    )
    print(f"The models that failed are in {journal.folder}. Next: onnxfit check model.onnx --target {output}")


def main() -> int:
    try:
        probe(parse_arguments())
    except (Error, OSError) as error:
        print(f"onnxfit.probe: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0
