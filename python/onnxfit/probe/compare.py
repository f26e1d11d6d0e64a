"""Feeding a backend, and comparing what it returns with what is expected."""

import numpy as np
import onnx

from onnxfit.probe.cases import fed_inputs
from onnxfit.probe.runner import Array, Backend, Feed

NARROWED = {"int64": "int32", "uint64": "uint32"}
FLOAT32, FLOAT16, ALL_FLOAT16 = (1e-3, 1e-5), (1e-2, 1e-3), (1e-2, 1e-2)  # Relative and absolute tolerances.


def convert_exactly(array: Array, dtype: str) -> Array:
    """Raises ValueError if a value would change, other than by rounding to float32."""
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    if array.dtype.kind == converted.dtype.kind == "f":
        kept = np.allclose(converted, array, rtol=1e-7, atol=0, equal_nan=True)
    else:
        kept = converted.tolist() == array.tolist()
    if not kept:
        raise ValueError(f"the {array.dtype} data does not fit {dtype}")
    return converted


def feed_for(model: onnx.ModelProto, inputs: Feed, backend: Backend) -> Feed:
    """The inputs that the model still has, in the types that it now declares."""
    feed = {}
    for value in fed_inputs(model.graph):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type).name
        dtype = NARROWED.get(dtype, dtype) if backend.narrows_int64 else dtype
        array = inputs[value.name]
        feed[value.name] = array if array.dtype.name == dtype else convert_exactly(array, dtype)
    return feed


def as_returned_by(backend: Backend, got: Array, expected: Array) -> Array:
    """Without the axes that the backend adds for want of lower ranks."""
    lacks_rank = backend.least_rank > 0 and (expected.ndim < backend.least_rank or expected.size == 0)
    return got.reshape(expected.shape) if lacks_rank and got.size == expected.size else got


def tolerance_of(backend: Backend, model: onnx.ModelProto) -> tuple[float, float]:
    halves = any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in model.graph.initializer)
    return ALL_FLOAT16 if backend.float16 else FLOAT16 if halves else FLOAT32


def difference(got: Array, expected: Array, tolerance: tuple[float, float] = FLOAT32) -> str | None:
    """Types may differ, since a backend may return a narrower one, and a conversion may retype an output."""
    if got.shape != expected.shape:
        return f"shape {list(got.shape)}, expected {list(expected.shape)}"
    got, expected = got.ravel(), expected.ravel()
    if expected.dtype.kind == "f":
        rtol, atol = max(tolerance, FLOAT16) if expected.dtype == np.float16 else tolerance
        with np.errstate(all="ignore"):
            same = np.isclose(got.astype(float), expected.astype(float), rtol, atol, equal_nan=True)
    else:
        same = got.astype(object) == expected.astype(object)  # Python compares an int and a float exactly.
    if same.all():
        return None
    first = int(np.argmin(same))
    return f"element {first} is {got[first]}, expected {expected[first]}"


def vector_error(got: Array, expected: Array) -> float:
    """Relative to the expected vector's length. NaN or infinite if the two cannot be compared so."""
    if got.shape != expected.shape:
        return float("inf")
    with np.errstate(all="ignore"):
        ours, theirs = got.astype(float).ravel(), expected.astype(float).ravel()
        return float(np.linalg.norm(ours - theirs)) / max(float(np.linalg.norm(theirs)), 0.01)
