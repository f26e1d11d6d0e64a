"""The suite `probes`: the families of onnxfit.probe, and those that only ONNX Runtime and ONNX.js call for."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import onnx

from onnxfit.probe.cases import DataSet, is_valid, write_case
from onnxfit.probe.families import arithmetic, attributes, indexing, windows
from onnxfit.probe.families.words import Probe
from onnxfit.probe.oracle import by_reference, by_runtime
from onnxfit.probe.runner import Array, Runner
from tools.harness.backends import ONNXRUNTIMES
from tools.harness.install import once
from tools.harness.probes import contrib, fusions, graphs, inference


def expected_outputs(probe: Probe, runner: Runner) -> list[Array] | None:
    """From ONNX's reference implementation, or else from the newest ONNX Runtime. None if neither runs it."""
    model = probe.equivalent or probe.model
    return by_reference(model, probe.inputs) or by_runtime(model, probe.inputs, runner)


def all_probes() -> Iterator[Probe]:
    for family in (arithmetic, indexing, windows, attributes, graphs, inference, fusions, contrib):
        yield from family.probes()


def lay_out(out: Path) -> None:
    """The families try combinations freely. Dropped here are invalid ones, and contrib ones that nothing runs."""
    with Runner(ONNXRUNTIMES[-1]) as runner:
        for probe in all_probes():
            if probe.is_standard and not probe.infer_output_types():
                continue
            # Without expected outputs, a probe still shows whether a backend refuses it.
            outputs = expected_outputs(probe, runner)
            outputs = probe.declare_outputs(outputs) if outputs else []
            if is_valid(probe.model) if probe.is_standard else outputs:
                write_case(out / probe.name, probe.model, DataSet(probe.inputs, outputs))


def probes() -> Path:
    folders = (Path(arithmetic.__file__).parent, Path(__file__).parent)
    sources = b"".join(path.read_bytes() for folder in folders for path in sorted(folder.glob("*.py")))
    return once(f"probes-{onnx.__version__}-{hashlib.sha256(sources).hexdigest()[:8]}", lay_out)
