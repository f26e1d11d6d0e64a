"""Property-based tests of the rules. This is all that a generator imports; docs/testing.md is the manual."""

from .assumptions import assumption
from .case import Case, Discard, Tensor
from .generators import generator
from .values import ANY, BOOL, FLOATS, INDICES, INTEGERS, NUMBERS, SIGNED, UNSIGNED, code

__all__ = [
    "ANY", "BOOL", "FLOATS", "INDICES", "INTEGERS", "NUMBERS", "SIGNED", "UNSIGNED",
    "Case", "Discard", "Tensor", "assumption", "code", "generator",
]  # fmt: skip
