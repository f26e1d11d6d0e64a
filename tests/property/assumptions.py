"""What each assumption in a report means, so that inputs which break it are not held against the rule.

A predicate gets the arrays of one run, and says whether the assumption holds. They are those of the tensor that the
assumption names, or else of every input, constant and output. An assumption that is not listed excuses nothing.
"""

import numpy as np

_registry = {}


def assumption(*codes):
    def register(holds):
        _registry.update(dict.fromkeys(codes, holds))
        return holds

    return register


def broken(notes, arrays):
    """Whether these arrays, by name, break an assumption of the report."""
    for note in notes:
        about = [arrays[note["tensor"]]] if note.get("tensor") in arrays else list(arrays.values())
        if note["code"] in _registry and not _registry[note["code"]](about):
            return True
    return False


def integers_within(arrays, low, high):
    return all(low <= int(a.min()) and int(a.max()) <= high for a in arrays if a.dtype.kind in "iu" and a.size)


@assumption("no-empty-axis", "not-empty")
def nothing_is_empty(arrays):
    return all(array.size for array in arrays)


@assumption("int32-range")
def fits_int32(arrays):
    return integers_within(arrays, -(2**31), 2**31 - 1)


@assumption("finite-values")
def is_finite(arrays):
    return all(np.isfinite(array).all() for array in arrays)
