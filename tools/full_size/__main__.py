"""Exports full-size models, converts them, and prints a table. The exit code is 1 if any has a problem."""

import argparse
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from onnxfit.probe.cases import Case
from onnxfit.probe.program import Onnxfit
from tools.full_size.cache import export
from tools.full_size.catalogue import MODELS, export_folder
from tools.full_size.measure import Row, measure
from tools.harness.install import HarnessError, is_complete

HEADINGS = ("Model", "Target", "Nodes", "Assumptions", "Verification", "Error on 1.7.2", "Run time")


def table_line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def row_line(row: Row) -> str:
    return table_line(
        row.case,
        row.target,
        f"{row.nodes_before} → {row.nodes_after}",
        ", ".join(f"`{code}`" for code in row.assumptions),
        f"{row.verification}: {row.problem}" if row.problem else row.verification,
        "" if row.error_on_backend is None else f"{row.error_on_backend:.0e}",
        "" if row.time_ratio is None else f"{row.time_ratio:.2f}",
    )


def tabulate(onnxfit: Onnxfit, names: list[str]) -> bool:
    """Prints each case's rows as soon as they are measured. True if none has a problem."""
    print(table_line(*HEADINGS), "|---" * len(HEADINGS) + "|", sep="\n")
    sound = True
    for name in names:
        if is_complete(folder := export_folder(name)):
            rows = measure(onnxfit, name, Case(folder))
        else:
            print(f"{name} could not be exported.", file=sys.stderr)
            sound = False
            continue
        print(*map(row_line, rows), sep="\n", flush=True)
        sound &= not any(row.problem for row in rows)
    return sound


def main() -> int:
    names = [model.case(exporter) for model in MODELS for exporter in model.exporters]
    parser = argparse.ArgumentParser(prog="python -m tools.full_size", description=__doc__)
    parser.add_argument("only", nargs="*", default=["*"], metavar="GLOB", help=f"of: {', '.join(names)}")
    parser.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    args = parser.parse_args()
    if unknown := [glob for glob in args.only if not any(fnmatchcase(name, glob) for name in names)]:
        parser.error(f"no case is named '{unknown[0]}'. There are: {', '.join(names)}.")
    chosen = [name for name in names if any(fnmatchcase(name, glob) for glob in args.only)]
    try:
        export(chosen)
        return 0 if tabulate(Onnxfit(args.onnxfit), chosen) else 1
    except (HarnessError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
