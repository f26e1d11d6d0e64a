"""Exports torchvision's detectors with their NMS, splits them, and prints a table. The exit code is 1 on a problem."""

import argparse
import sys
import tempfile
from pathlib import Path

from onnxfit.probe.cases import Case
from onnxfit.probe.program import Onnxfit, reason
from tools.full_size.__main__ import table_line
from tools.full_size.cache import export
from tools.full_size.catalogue import DETECTORS, export_folder
from tools.harness.install import HarnessError, is_complete

TARGET = "tensorrt-8.0"
LEAST_SHARE = 0.95
HEADINGS = ("Model", "Nodes of the parts", "Work on the target", "Tensors in, out", "Verification")


def measure(onnxfit: Onnxfit, name: str, case: Case) -> bool:
    """Prints the model's row. True if enough of it fits, and the chain gives the original's results and PyTorch's."""
    with tempfile.TemporaryDirectory() as parts:
        [entry] = onnxfit.run("split", [case.model], ["--target", TARGET, "--data", case.folder, "-o", parts])
    if entry["status"] != "fits":
        print(f"{name} was not split: {reason(entry)}", file=sys.stderr)
        return False
    [fitted] = [part for part in entry["parts"] if part["fits"]]
    nodes = " + ".join(f"**{part['nodes']}**" if part["fits"] else str(part["nodes"]) for part in entry["parts"])
    ends = f"{len(fitted['inputs'])}, {len(fitted['outputs'])}"
    verified = ", ".join([entry["verification"]["status"], *(f"`{note['code']}`" for note in entry["warnings"])])
    print(table_line(name, nodes, f"{fitted['work']:.2%}", ends, verified), flush=True)
    return bool(fitted["work"] >= LEAST_SHARE and entry["verification"]["status"] == "passed")


def main() -> int:
    names = [detector.name for detector in DETECTORS]
    parser = argparse.ArgumentParser(prog="python -m tools.full_size.split", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help=f"of: {', '.join(names)}")
    parser.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    args = parser.parse_args()
    if unknown := [name for name in args.only if name not in names]:
        parser.error(f"no detector is named '{unknown[0]}'. There are: {', '.join(names)}.")
    sound = True
    try:
        export(args.only or names, "tools.full_size.export_detectors")
        print(table_line(*HEADINGS), "|---" * len(HEADINGS) + "|", sep="\n")
        for name in args.only or names:
            if not is_complete(folder := export_folder(name)):
                raise HarnessError(f"{name} could not be exported.")
            sound &= measure(Onnxfit(args.onnxfit), name, Case(folder))
    except (HarnessError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
