"""Small models for what the conformance cases leave out: old opsets, every type, odd ranks, empty tensors."""

import contextlib
import hashlib
import warnings
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx.reference import ReferenceEvaluator

from tools.harness.backends import ONNXRUNTIMES
from tools.harness.cases import DataSet, write_case
from tools.harness.conformance import is_valid
from tools.harness.install import once
from tools.harness.probes import arithmetic, attributes, contrib, fusions, graphs, indexing, inference, windows
from tools.harness.probes.probe import Probe
from tools.harness.runner import Array, Refusal, Runner

# The reference implementation strays from the standard in these, at least at old opsets, so ONNX Runtime decides.
NOT_BY_REFERENCE = {
    *("BatchNormalization", "ConvTranspose", "GlobalMaxPool", "Hardmax", "LRN", "LogSoftmax", "LpPool", "MaxPool"),
    *("OneHot", "Resize", "Softmax", "Softplus", "Upsample"),
    *("GRU", "GridSample", "LSTM", "LpNormalization", "QLinearConv", "RNN", "RoiAlign"),
}


def expected_outputs(probe: Probe, runner: Runner) -> list[Array] | None:
    """From ONNX's reference implementation, or else from the newest ONNX Runtime. None if neither runs it."""
    model = probe.equivalent or probe.model
    if all(onnx.defs.has(n.op_type, n.domain) and n.op_type not in NOT_BY_REFERENCE for n in model.graph.node):
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):  # Whatever numpy raises.
            return list(ReferenceEvaluator(model).run(None, probe.inputs))
    try:
        return runner.run(model.SerializeToString(), [probe.inputs])[0]
    except Refusal:
        return None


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
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return once(f"probes-{onnx.__version__}-{hashlib.sha256(sources).hexdigest()[:8]}", lay_out)
