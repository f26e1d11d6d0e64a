"""Whether two lists of outputs are the same."""

from dataclasses import dataclass

import numpy as np

from .values import is_float


@dataclass(frozen=True)
class Tolerance:
    """For floats. `rounding` is relative to each element, and a tenth of it to the output's largest."""

    rounding: float = 0.0
    atol: float = 0.0
    rtol: float = 0.0


def wrong_elements(expected, actual, tolerance):
    if not is_float(expected.dtype):
        return expected.astype(object) != actual.astype(object)
    if is_float(actual.dtype):
        expected = expected.astype(actual.dtype)
    expected, actual = expected.astype(np.float64), actual.astype(np.float64)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    atol, rtol = tolerance.atol + tolerance.rounding * scale / 10, tolerance.rtol + tolerance.rounding
    return ~np.isclose(actual, expected, rtol, atol, equal_nan=True)


def difference(expected, actual, tolerance, retyped=()):
    """The first difference in words, or None. `retyped` holds the positions of outputs that may change their type."""
    for index, (want, got) in enumerate(zip(expected, actual, strict=True)):
        if want.shape != got.shape:
            return f"output {index} has the shape {got.shape}, not {want.shape}"
        if want.dtype != got.dtype and index not in retyped:
            return f"output {index} has the type {got.dtype}, not {want.dtype}"
        with np.errstate(all="ignore"):
            wrong = np.asarray(wrong_elements(want, got, tolerance))
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            return f"output {index} is {got[at]} at {list(at)}, not {want[at]} ({wrong.sum()} of {wrong.size} differ)"
    return None
