"""What a model should compute: by ONNX's reference implementation, or by ONNX Runtime."""

import contextlib
import warnings

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from onnxfit.probe.runner import Array, Feed, Refusal, Runner

# The reference implementation strays from the standard in these, at least at old opsets, so ONNX Runtime decides.
NOT_BY_REFERENCE = {
    *("BatchNormalization", "ConvTranspose", "GlobalMaxPool", "Hardmax", "LRN", "LogSoftmax", "LpPool", "MaxPool"),
    *("OneHot", "Resize", "Softmax", "Softplus", "Upsample"),
    *("GRU", "GridSample", "LSTM", "LpNormalization", "QLinearConv", "RNN", "RoiAlign"),
}


def by_reference(model: onnx.ModelProto, inputs: Feed) -> list[Array] | None:
    if all(onnx.defs.has(n.op_type, n.domain) and n.op_type not in NOT_BY_REFERENCE for n in model.graph.node):
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):  # Whatever numpy raises.
            return list(ReferenceEvaluator(model).run(None, inputs))
    return None


def by_runtime(model: onnx.ModelProto, inputs: Feed, runtime: Runner) -> list[Array] | None:
    try:
        return runtime.run(model.SerializeToString(), [inputs])[0]
    except Refusal:
        return None


def expected_outputs(model: onnx.ModelProto, inputs: Feed, runtime: Runner) -> list[Array] | None:
    """ONNX Runtime goes first, since the reference is slow on real sizes. None if neither runs the model."""
    outputs = by_runtime(model, inputs, runtime) or by_reference(model, inputs)
    are_tensors = outputs and all(isinstance(output, np.ndarray | np.generic) for output in outputs)
    return [np.asarray(output) for output in outputs] if outputs and are_tensors else None
