import dataclasses
import importlib
import shutil
import sys

import numpy as np
import onnx
import pytest

from . import PROGRAM, ROOT, stored

TRT = "tensorrt-7.2"
CHECKING = {
    "shapes": {"x": (2, 4)},
    "dims": {"batch": 2},
    "inputs": ["x"],
    "outputs": ["y"],
    "opset": 11,
    "allow_retype": True,
    "exact": True,
    "allow_ops": ["my::Op"],
    "deny_ops": ["Abs"],
    "disabled_rules": ["abs"],
    "tensors": {"y": ("float", [2, 4])},
    "assume_known_opset": True,
    "timeout": 100,
}
CONVERTING = {"partial": False, "verify": True, "require_verified": True, "data": "inputs.npz"}


@pytest.fixture(scope="module")
def onnxfit(tmp_path_factory):
    """Laid out as `pip install --target` leaves it."""
    site = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "python/onnxfit", site / "onnxfit")
    (site / "libexec/onnxfit").mkdir(parents=True)
    (site / "bin").mkdir()
    (site / "bin/onnxfit").symlink_to(PROGRAM)
    sys.path.insert(0, str(site))
    yield importlib.import_module("onnxfit")
    sys.path.remove(str(site))


def test_the_classes_have_their_fields(onnxfit):
    for name, fields in stored("names.json")["python"].items():
        assert set(fields.split()) <= {field.name for field in dataclasses.fields(getattr(onnxfit, name))}


def test_check(onnxfit, zoo):
    report = onnxfit.check(zoo / "fixable.onnx", TRT, **CHECKING)
    assert isinstance(report, onnxfit.Report) and not report and not report.fits
    assert (report.status, report.exit_code, report.target) == ("fixable", 1, TRT) and str(report) == report.text
    assert ("HardSwish", True) in [(blocker.op, blocker.fixable) for blocker in report.blockers]
    assert onnxfit.check(model=onnx.load("fits.onnx"), target=TRT)


def test_convert(onnxfit, zoo):
    model, report = onnxfit.convert(onnx.load("fixable.onnx"), TRT, **CHECKING, **CONVERTING, rtol=1e-3, atol=0, seed=1)
    assert model.opset_import[0].version == 11 and report.verification.status == "passed"
    conversion = onnxfit.convert(model="fixable.onnx", target=TRT, output=zoo / "o.onnx", verify=False)
    assert isinstance(conversion, onnxfit.Conversion) and conversion.model == onnx.load(conversion.report.output)


def test_errors(onnxfit, zoo):
    assert issubclass(onnxfit.InputError, ValueError)
    for error, model, options in [
        (onnxfit.DoesNotFitError, "blocked.onnx", {}),
        (onnxfit.InputError, "missing.onnx", {}),
        (onnxfit.MismatchError, "fixable.onnx", {"data": wrong_outputs()}),
    ]:
        with pytest.raises(error) as raised:
            onnxfit.convert(model, TRT, **options)
        assert isinstance(raised.value, onnxfit.Error) and raised.value.report.path == model


def wrong_outputs():
    np.savez("wrong.npz", x=np.ones((2, 4), np.float32), y=np.zeros((2, 4), np.float32))
    return "wrong.npz"
