"""The keyword options, and how each is spelled on the command line."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Mapping, Sequence, TypedDict


class CheckOptions(TypedDict, total=False):
    shapes: Mapping[str, Sequence[int]]
    dims: Mapping[str, int]
    values: Mapping[str, Any]
    inputs: Sequence[str]
    outputs: Sequence[str]
    opset: int | None
    allow_retype: bool
    pad_outputs: bool
    max_rows: int | None
    simplify: bool
    precision: str | None
    data: str | os.PathLike[str] | None
    exact: bool
    dequantize: bool
    allow_ops: Sequence[str]
    deny_ops: Sequence[str]
    rules: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
    disabled_rules: Sequence[str]
    tensors: Mapping[str, tuple[str, Sequence[int | str]]]
    assume_known_opset: bool
    fail_on: Sequence[str]
    timeout: float | None


class ConvertOptions(CheckOptions, total=False):
    partial: bool
    verify: bool
    require_verified: bool
    rtol: float | None
    atol: float | None
    seed: int


LISTS = {
    "inputs": "--inputs",
    "outputs": "--outputs",
    "allow_ops": "--allow-op",
    "deny_ops": "--deny-op",
    "rules": "--rules",
    "disabled_rules": "--disable-rule",
    "fail_on": "--fail-on",
}
SWITCHES = {
    "allow_retype",
    "pad_outputs",
    "simplify",
    "exact",
    "dequantize",
    "assume_known_opset",
    "partial",
    "require_verified",
}


def sizes(shape: Sequence[int | str]) -> str:
    return f"[{','.join(map(str, shape))}]"


def elements(value: Any) -> str:
    """Spells a number, a text, nested sequences of those, or the path of a .npy file."""
    if isinstance(value, os.PathLike):
        return f"@{os.fspath(value)}"
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return str(int(value) if isinstance(value, bool) else value)
    return ",".join(map(elements, value))


def spell_value(value: Any, file: Path) -> str:
    """An array goes through a file, which keeps its sizes and every bit."""
    if not hasattr(value, "__array__"):
        return elements(value)
    import numpy

    array = numpy.asarray(value)
    if array.ndim == 0:
        return elements(array.item())
    numpy.save(file, array)
    return elements(file)


def spell(name: str, value: Any, scratch: Path) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, str) and (name in SWITCHES or name == "verify"):
        raise TypeError(f"{name} must be True or False, not the text {value!r}")
    if name == "shapes":
        return [f"--shape='{tensor}':{sizes(shape)}" for tensor, shape in value.items()]
    if name == "dims":
        return [f"--dim={dim}={size}" for dim, size in value.items()]
    if name == "values":
        files = (scratch / f"value-{index}.npy" for index in range(len(value)))
        return [f"--value='{tensor}'={spell_value(value[tensor], file)}" for tensor, file in zip(value, files)]
    if name == "tensors":
        return [f"--tensor='{tensor}':{dtype}:{sizes(shape)}" for tensor, (dtype, shape) in value.items()]
    if name == "verify":
        return [] if value else ["--no-verify"]
    if name in LISTS:
        items = [value] if isinstance(value, (str, os.PathLike)) else value
        return [f"{LISTS[name]}={os.fspath(item) if isinstance(item, os.PathLike) else item}" for item in items]
    if name in SWITCHES:
        return [flag] if value else []
    return [flag, os.fspath(value) if isinstance(value, os.PathLike) else str(value)]


def to_arguments(options: Mapping[str, Any], known: type[CheckOptions], scratch: Path) -> list[str]:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(known.__annotations__)}")
    return [word for name, value in options.items() if value is not None for word in spell(name, value, scratch)]
