"""OpenCV computes much wrongly without a word, so one release is held to its table. The harness runs the others."""

from pathlib import Path

from onnxfit.probe.cases import find_cases
from tools.harness.backends import BACKENDS
from tools.harness.convert import PASSES, Conversion
from tools.harness.results import count, faults

TARGET = "opencv-4.10"


def test_no_export_is_wrong_or_lost(onnxfit):
    results = Conversion(onnxfit, TARGET, fix_shapes=True).run(find_cases(Path("tests/exports")), BACKENDS[TARGET])
    assert faults(results) == []
    assert count(results, *PASSES) >= 60
