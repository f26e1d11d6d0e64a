"""Spells tables as a target file: one table, or the releases of a family."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace

from onnxfit.probe.edges import INNER_TYPES
from onnxfit.probe.facts import type_name
from onnxfit.probe.families.words import TYPES
from onnxfit.probe.table import Kernel, Limit, Table

NAMES = [type_name(dtype) for dtype in TYPES]
LIKED_OPSETS = (19, 17, 13, 11, 9)
Keys = dict[str, str]  # The TOML of each value.


def text(words: str) -> str:
    return json.dumps(words, ensure_ascii=False)


def texts(items: Iterable[str]) -> str:
    line = ", ".join(map(text, items))
    return (
        f"[{line}]"
        if len(line) < 100
        else "[\n" + textwrap.fill(line, 118, initial_indent="  ", subsequent_indent="  ") + ",\n]"
    )


def interval(numbers: range) -> str:
    return text(f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 else str(numbers[0]))


def kernels_of(kernel: Kernel, everywhere: range) -> str:
    types = [f"{slot} = {text(' '.join(t for t in NAMES if t in kernel.types[slot]))}" for slot in sorted(kernel.types)]
    entries = [[f"opsets = {interval(opsets)}"] * (opsets != everywhere) + types for opsets in kernel.opsets]
    return "[" + ", ".join(f"{{ {', '.join(entry)} }}" if entry else "{}" for entry in entries) + "]"


def keys_of(table: Table, extends: bool) -> Keys:
    frame, edges = table.frame, table.frame.edges
    keys = {"opsets": interval(frame.opsets), "ir_versions": interval(frame.ir_versions)}
    if not extends:
        keys["preferred_opsets"] = str([opset for opset in LIKED_OPSETS if opset in frame.opsets] or [frame.opsets[-1]])
        keys["ops"] = texts(["Constant"] * frame.constant)
    unusable = set(edges.not_input) & set(edges.not_output) - set(INNER_TYPES)
    keys["types.only"] = text(" ".join(name for name in NAMES if name not in unusable))
    for key, refused in (("not_input", edges.not_input), ("not_output", edges.not_output)):
        keys[f"types.{key}"] = texts(name for name in refused if name not in unusable)
    if not frame.wide_integers:
        beyond = "clamped" if frame.clamps_bounds else "refused"
        note = "int64 may be computed in 32 bits."
        keys["types.narrowed.int64"] = f'{{ to = "int32", out_of_range = "{beyond}", note = "{note}" }}'
    if not frame.wide_floats and "double" not in unusable:
        keys["types.narrowed.double"] = '{ to = "float", note = "double may be computed as float." }'
    if table.float16:
        keys["types.narrowed.float"] = '{ to = "float16", note = "float is computed in 16 bits." }'
    if table.fast_math:
        keys["habits.fast_math"] = "true"
        keys["notice"] = text(f"It mistreats NaN or infinities, at least in {', '.join(table.fast_math)}.")
    keys |= {f"model.{feature}": "false" for feature in frame.lacks}
    return keys | {f"kernels.{op}": kernels_of(kernel, frame.opsets) for op, kernel in sorted(table.kernels.items())}


def section(table: Table, previous: Table | None, extends: bool, prefix: str) -> str:
    """Only what differs from the release before."""
    keys, before = keys_of(table, extends), keys_of(previous, extends) if previous else {}
    keys |= {key: "true" for key in before if key.startswith("model.") and key not in keys}
    if previous and before["types.only"] != keys["types.only"]:
        before = {key: value for key, value in before.items() if not key.startswith("types.")}
    lost = [op for op in table.missing if op not in previous.missing] if previous else table.missing * extends
    changed = {key: value for key, value in keys.items() if before.get(key, "[]") != value}
    lines = [f"{key} = {value}" for key, value in changed.items() if not key.startswith("kernels.")]
    lines += [f"remove_ops = {texts(lost)}"] * bool(lost)
    kernels = [f"{key.partition('.')[2]} = {value}" for key, value in changed.items() if key.startswith("kernels.")]
    return "\n".join([*lines, *[f"\n[{prefix}kernels]"] * bool(kernels), *kernels]) + "\n"


def limit_entries(tables: Mapping[str, Table]) -> list[str]:
    """Ops share an entry if they have the same limit in the same releases."""
    releases: dict[Limit, list[str]] = {}
    for version, table in tables.items():
        for limit in table.limits:
            releases.setdefault(limit, []).append(version)
    shared: dict[tuple[Limit, tuple[str, ...]], list[str]] = {}
    for limit, versions in releases.items():
        shared.setdefault((replace(limit, ops=()), tuple(versions)), []).extend(limit.ops)
    entries = []
    for (limit, own), ops in shared.items():
        keys = {
            "id": text(
                f"{ops[0].lower()}-{limit.id}" if len(ops) == 1 and not limit.id.startswith("plain") else limit.id
            ),
            "versions": texts(own) if len(own) < len(tables) else "",
            "ops": texts(ops) if ops else "",
            "on": limit.on and texts([limit.on]),
            "kind": text(limit.kind) if limit.kind != "refused" else "",
            "when": limit.when and text(limit.when),
            "message": text(limit.message),
            "source": limit.source and text(limit.source),
        }
        entries.append("[[limit]]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items() if value))
    return entries


def target_file(header: Mapping[str, str], tables: Mapping[str, Table], remark: str) -> str:
    """`tables` is by version, from the oldest on, or has the one key ""."""
    parts = [f"# {remark}\nformat = 1\n" + "".join(f"{key} = {text(value)}\n" for key, value in header.items())]
    previous = None
    for version, table in tables.items():
        place = f"version.{text(version)}" if version else ""
        parts.append(
            f"[{place}]\n" * bool(place) + section(table, previous, "extends" in header, place and f"{place}.")
        )
        previous = table
    return "\n".join([*parts, *limit_entries(tables)])
