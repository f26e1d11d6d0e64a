"""Real exports, once converted, give their framework's numbers on an old ONNX Runtime."""

from pathlib import Path

from onnxfit.probe.cases import find_cases
from tools.harness.backends import BACKENDS
from tools.harness.convert import PASSES, Conversion
from tools.harness.results import faults


def test_no_export_is_wrong_or_lost(onnxfit):
    results = Conversion(onnxfit, "onnxruntime-1.7").run(find_cases(Path("tests/exports")), BACKENDS["onnxruntime-1.7"])
    assert len(results) > 60
    assert faults(results) == []
    # That one's SplitToSequence drops an axis in ONNX Runtime, and keeps it by the standard.
    assert {result.case for result in results if result.outcome not in PASSES} <= {"net-sequence-loop-torch2"}
