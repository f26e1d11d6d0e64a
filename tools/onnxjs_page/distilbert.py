"""Converts the full-size DistilBERT sentiment model for onnxjs, and holds the page's answers against PyTorch's.

The first run installs PyTorch, and downloads and exports the model. The exit code is 1 if any answer differs.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from onnxfit.probe.cases import Case, DataSet
from onnxfit.probe.compare import difference
from onnxfit.probe.program import Onnxfit, reason
from onnxfit.probe.runner import Array
from tools.full_size.cache import export
from tools.full_size.catalogue import SENTENCES, export_folder
from tools.harness.install import HarnessError, is_complete
from tools.onnxjs_page.page import PageError, serve, visit

EXPORTERS = ("torchscript", "dynamo")
LABELS = ("negative", "positive")
BACKENDS = {"cpu": "cpu", "wasm": "wasm", "unnamed": "webgl"}  # What is asked for, and what must be used.
SECONDS = 600


def exported(name: str) -> Case:
    export([name])
    if not is_complete(export_folder(name)):
        raise HarnessError(f"{name} could not be exported.")
    return Case(export_folder(name))


def convert(onnxfit: Onnxfit, case: Case, data: DataSet, output: Path) -> None:
    shapes = ",".join(f"{name}:1x{array.shape[1]}" for name, array in data.inputs.items())
    [entry] = onnxfit.run("convert", [case.model], ["--target", "onnxjs", "--shape", shapes, "-o", output])
    if entry["status"] != "fits":
        raise HarnessError(f"{case.model} does not fit onnxjs: {reason(entry)}")
    print(f"{output}: {entry['before']['nodes']} -> {entry['after']['nodes']} nodes", flush=True)


def write_questions(data: DataSet, folder: Path) -> Iterator[tuple[Path, Array]]:
    """One for each sentence of the batch, with PyTorch's logits."""
    for i, (text, logits) in enumerate(zip(SENTENCES, data.outputs[0], strict=True)):
        inputs = {name: array[i].tolist() for name, array in data.inputs.items()}
        path = folder / f"question-{i + 1}.json"
        path.write_text(json.dumps({"text": text, "labels": LABELS, "inputs": inputs}))
        yield path, logits


def ask(address: str, backend: str, expected: Array) -> tuple[bool, str]:
    """Whether the page is right, and what it showed."""
    try:
        answer = visit(address, None if backend == "unnamed" else backend, SECONDS)
    except PageError as error:
        return False, str(error)
    logits = np.array(answer.logits)
    right = answer.backend == BACKENDS[backend] and difference(logits, expected) is None
    return right, (
        f"{answer.label} on {answer.backend}, logits within {np.abs(logits - expected).max():.1e} of PyTorch's"
        f" {expected}; loaded in {answer.load_seconds} s, ran in {answer.run_seconds} s"
    )


def try_export(onnxfit: Onnxfit, exporter: str, backends: Sequence[str], folder: Path) -> Iterator[bool]:
    case = exported(f"distilbert-{exporter}")
    data = case.data_sets()[1]  # Its second sentence is padded, so the mask matters.
    model = folder / f"{exporter}.onnx"
    convert(onnxfit, case, data, model)
    for question, expected in write_questions(data, folder):
        with serve(model, question) as address:
            for backend in backends:
                right, shown = ask(address, backend, expected)
                print(f"  {'ok  ' if right else 'FAIL'} {question.name}, {backend}: {shown}", flush=True)
                yield right


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.onnxjs_page.distilbert", description=__doc__)
    parser.add_argument("--exporters", nargs="+", choices=EXPORTERS, default=EXPORTERS)
    parser.add_argument("--backends", nargs="*", choices=BACKENDS, default=BACKENDS, help="with none, only convert")
    parser.add_argument("--onnxfit", type=Path, default=Path("build/onnxfit"), help="default: %(default)s")
    parser.add_argument("-o", dest="folder", type=Path, default=Path("build/distilbert"), help="default: %(default)s")
    arguments = parser.parse_args()
    onnxfit = Onnxfit(arguments.onnxfit)
    try:
        answers = [
            right
            for exporter in arguments.exporters
            for right in try_export(onnxfit, exporter, arguments.backends, arguments.folder)
        ]
    except HarnessError as error:
        sys.exit(str(error))
    sys.exit(0 if all(answers) else 1)


if __name__ == "__main__":
    main()
