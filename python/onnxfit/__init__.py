"""Makes an ONNX model fit the backend that has to run it.

    model, report = onnxfit.convert("model.onnx", target="tensorrt-8.2")

The work is done by the `onnxfit` program in a process of its own, so it cannot clash with this one's protobuf or ONNX
Runtime.
"""

from onnxfit._api import Conversion, check, convert
from onnxfit._errors import DoesNotFitError, Error, FailOnError, InputError, MismatchError
from onnxfit._report import Blocker, FloatNode, MixedPrecision, Note, Outline, Part, Report, Rewrite, Step, Verification

__all__ = [
    "Blocker",
    "Conversion",
    "DoesNotFitError",
    "Error",
    "FailOnError",
    "FloatNode",
    "InputError",
    "MismatchError",
    "MixedPrecision",
    "Note",
    "Outline",
    "Part",
    "Report",
    "Rewrite",
    "Step",
    "Verification",
    "check",
    "convert",
]
