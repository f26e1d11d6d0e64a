"""Exports detectors with their NMS, converts them whole, and prints a table. The exit code is 1 on a problem."""

import argparse
import sys
import tempfile
from pathlib import Path

import onnx

from onnxfit.probe.cases import Case
from onnxfit.probe.program import Onnxfit
from onnxfit.probe.runner import Refusal, Runner
from tools.full_size.__main__ import table_line
from tools.full_size.cache import export
from tools.full_size.catalogue import DETECTORS, YOLOS, export_folder
from tools.full_size.measure import best_times, row_of
from tools.harness.backends import BACKENDS
from tools.harness.install import HarnessError, is_complete

BUILDER = "tensorrt-rtx"
TARGETS = ("tensorrt-8.2", BUILDER)
HEADINGS = ("Model", "Target", "Nodes", "Assumptions", "Verification", "Engine", "Run time")
EXPORTERS = {
    "tools.full_size.export_yolo": [yolo.name for yolo in YOLOS],
    "tools.full_size.export_detectors": [detector.name for detector in DETECTORS if not detector.dynamic],
}


def measure(onnxfit: Onnxfit, name: str, case: Case, target: str, output: Path) -> bool:
    """Prints a row. True if the result fits, is verified and, where that can be tried, builds."""
    options: list[str | Path] = ["--target", target, "--pad-outputs", "--data", case.folder, "-o", output]
    row = row_of(name, target, onnxfit.run("convert", [case.model], options)[0])
    feeds = [data.inputs for data in case.data_sets()]
    engine = ratio = ""
    if not row.problem:
        before, after = best_times([case.model, output], feeds[-1])
        ratio = f"{after / before:.2f}"
    if not row.problem and target == BUILDER:
        try:
            with Runner(BACKENDS[BUILDER]) as runner:
                runner.run(onnx.load(output).SerializeToString(), feeds)
            engine = "built"
        except Refusal as error:
            engine = row.problem = f"refused: {error}"
    nodes = f"{row.nodes_before} → {row.nodes_after}"
    verified = row.verification if engine or not row.problem else row.problem
    print(table_line(name, target, nodes, ", ".join(row.assumptions), verified, engine, ratio), flush=True)
    return not row.problem


def main() -> int:
    names = [name for group in EXPORTERS.values() for name in group]
    parser = argparse.ArgumentParser(prog="python -m tools.full_size.detectors", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help=f"of: {', '.join(names)}")
    parser.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    args = parser.parse_args()
    if unknown := [name for name in args.only if name not in names]:
        parser.error(f"no detector is named '{unknown[0]}'. There are: {', '.join(names)}.")
    chosen = args.only or names
    sound = True
    try:
        for exporter, group in EXPORTERS.items():
            export([name for name in chosen if name in group], exporter)
        print(table_line(*HEADINGS), "|---" * len(HEADINGS) + "|", sep="\n")
        for name in chosen:
            if not is_complete(folder := export_folder(name)):
                raise HarnessError(f"{name} could not be exported.")
            for target in TARGETS:
                with tempfile.TemporaryDirectory() as work:
                    sound &= measure(Onnxfit(args.onnxfit), name, Case(folder), target, Path(work) / "out.onnx")
    except (HarnessError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
