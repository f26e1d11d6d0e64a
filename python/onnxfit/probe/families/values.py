"""The values at which implementations go astray: halves, ties, zeros and signs."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from onnxfit.probe.families.words import Fed, Probe, floats, node

HALVES = floats(-3.5, -2.5, -1.75, -1, -0.5, 0, 0.25, 0.5, 1, 1.5, 2.5, 2.75).reshape(2, 6)
DIVISORS = floats(2, -2, 3, -1, -0.5, 1, 0.25, -3, 1, 2, -2, 1.5).reshape(2, 6)
SPECIAL = floats(np.nan, np.inf, -np.inf, 0, 1, -1).reshape(2, 3)


def given(probe: Probe, *arrays: np.ndarray) -> Probe:
    """The probe, fed these values in place of arbitrary ones."""
    for name, array in zip(list(probe.inputs), arrays, strict=False):
        probe.inputs[name] = array.astype(probe.inputs[name].dtype)
    probe.name += "+values"
    return probe


def probes() -> Iterator[Probe]:
    x = Fed(HALVES.shape)
    for op in ("Ceil", "Floor", "Round", "Sign", "Shrink", "ThresholdedRelu"):
        yield given(node(op, 13, x), HALVES)
    for op in ("IsInf", "IsNaN"):
        yield given(node(op, 13, Fed(SPECIAL.shape)), SPECIAL)
    for to in (3, 6, 7, 9):
        yield given(node("Cast", 13, x, to=to), HALVES)
    for op in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"):
        yield given(node(op, 13, x, x), HALVES, DIVISORS)
    yield given(node("Mod", 13, x, x, fmod=1), HALVES, DIVISORS)
    for (op, fmod), dtype in product((("Div", None), ("Mod", 0), ("Mod", 1)), ("int32", "int64")):
        whole = Fed(HALVES.shape, dtype)
        yield given(node(op, 13, whole, whole, fmod=fmod), HALVES * 4, DIVISORS * 4)
    for op, last in product(("ArgMax", "ArgMin"), (0, 1)):
        yield given(node(op, 13, x, axis=1, select_last_index=last), np.sign(HALVES))
    # Large enough that a comparison is not right by chance.
    shapes = ((4, 1, 5), (4, 6, 1)), ((6, 5), (4, 1, 5)), ((4, 6, 5), (5,)), ((6, 1), (4, 6, 5)), ((4, 6, 5), (4, 1, 5))
    for left, right in shapes:
        for op in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"):
            yield given(node(op, 13, *(Fed(shape, "int32" if op == "Equal" else "float32") for shape in (left, right))))
        yield from (given(node(op, 13, Fed(left, "bool"), Fed(right, "bool"))) for op in ("And", "Or", "Xor"))
        yield given(node("Where", 13, Fed(left, "bool"), Fed(right), Fed(left)))
        yield given(node("Where", 13, Fed(left, "bool"), Fed(left), Fed(right)))
    for reduction, data in product(("add", "mul", "max", "min"), (Fed((4,)), Fed((4, 3)))):
        updates = Fed((3, *data.shape[1:]))
        yield given(node("ScatterND", 18, data, [[0], [2], [0]], updates, reduction=reduction))
        yield given(node("ScatterElements", 18, data, np.zeros(updates.shape, np.int64), updates, reduction=reduction))
