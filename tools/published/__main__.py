"""Fetches published models, converts them, and prints a table. The exit code is 1 if a verdict is untrue."""

import argparse
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import onnx

from onnxfit.probe.cases import Case, DataSet, fed_inputs
from onnxfit.probe.program import Onnxfit, reason
from onnxfit.probe.runner import Array, Refusal, Runner
from tools.full_size.__main__ import table_line
from tools.full_size.measure import best_times
from tools.harness.backends import BACKENDS, STAND_IN
from tools.harness.install import HarnessError, execute
from tools.published.catalogue import MODELS, Published, python_with_quantizer

TARGETS = ("tensorrt-8.2", "tensorrt-8.6", "tensorrt-rtx", "onnxruntime-1.10")
UNTRUE = "**untrue**"


def is_close(got: Array, expected: Array, tolerance: float) -> bool:
    if got.shape != expected.shape:
        return False
    wide = expected.astype(np.float64)
    return bool(np.linalg.norm(got.astype(np.float64) - wide) <= tolerance * np.linalg.norm(wide) + 1e-6)


def fault_of(result: onnx.ModelProto, target: str, data: DataSet, tolerance: float) -> str | None:
    """The backend runs the result if it can, or else builds it if it can, and the stand-in gives the numbers."""
    backend = BACKENDS.get(target, STAND_IN)
    try:
        for each in [backend, STAND_IN] if backend.builds_only else [backend]:
            with Runner(each) as runner:
                runs = runner.run(result.SerializeToString(), [data.inputs])
    except Refusal as refusal:
        return str(refusal)
    pairs = zip(runs[0], data.outputs, strict=True)
    return None if all(is_close(got, expected, tolerance) for got, expected in pairs) else "other numbers"


def outcome(onnxfit: Onnxfit, model: Published, target: str, timed: bool) -> str:
    case = Case(model.folder)
    [data] = case.data_sets()
    with tempfile.TemporaryDirectory() as work:
        output = Path(work) / "result.onnx"
        options = ["--target", target, "--allow-retype", *model.options.split(), "-o", str(output)]
        [entry] = onnxfit.run("convert", [case.model], options)
        if entry["status"] != "fits":
            print(f"{model.name} for {target}: {reason(entry)}", file=sys.stderr)
            return "declined" if entry["status"] == "does-not-fit" else str(entry["status"])
        result = onnx.load(output)
        types = {value.name: value.type.tensor_type.elem_type for value in fed_inputs(result.graph)}
        feed = {name: data.inputs[name].astype(onnx.helper.tensor_dtype_to_np_dtype(types[name])) for name in types}
        if fault := fault_of(result, target, DataSet(feed, data.outputs), float(model.tolerance)):
            print(f"{model.name} for {target}: {fault}", file=sys.stderr)
            return UNTRUE
        if not timed:
            return "fits"
        [before], [after] = best_times([case.model], data.inputs), best_times([output], feed)
        return f"fits, {after / before:.2f}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.published", description=__doc__)
    parser.add_argument("only", nargs="*", default=["*"], metavar="GLOB", help=f"of: {', '.join(MODELS)}")
    parser.add_argument("--target", action="append", help="the run time is measured for the first")
    parser.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    args = parser.parse_args()
    if unknown := [glob for glob in args.only if not any(fnmatchcase(name, glob) for name in MODELS)]:
        parser.error(f"no model is named '{unknown[0]}'. There are: {', '.join(MODELS)}.")
    names = [name for name in MODELS if any(fnmatchcase(name, glob) for glob in args.only)]
    targets = args.target or TARGETS
    sound = True
    try:
        execute(python_with_quantizer(), "-m", "tools.published.fetch", *names)
        print(table_line("Model", *targets), "|---" * (len(targets) + 1) + "|", sep="\n")
        for name in names:
            cells = [outcome(Onnxfit(args.onnxfit), MODELS[name], target, target == targets[0]) for target in targets]
            print(table_line(name, *cells), flush=True)
            sound &= UNTRUE not in cells
    except (HarnessError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
