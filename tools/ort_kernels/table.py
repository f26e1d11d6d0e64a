"""Turns surveys into the text of a target file."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tools.ort_kernels.contrib import Form
from tools.ort_kernels.nodes import CASTS, LOWEST_OPSET, OpVersion, Types, element_type
from tools.ort_kernels.survey import Survey

Product = tuple[frozenset[str], ...]  # For each slot, its types.
SETS = {
    "integers": {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"},
    "signed": {"int8", "int16", "int32", "int64"},
    "floats": {"float16", "bfloat16", "float", "double"},
}


@dataclass
class Span:
    """Consecutive versions of an op that one list of kernels describes."""

    versions: list[OpVersion]
    accepted: set[Types]  # Of the last version. The standard itself bars the types that an earlier one lacks.
    end: int | None = None

    def continues_with(self, version: OpVersion, accepted: set[Types]) -> bool:
        last = self.versions[-1]
        same_slots = [v.slot for v in last.variables] == [v.slot for v in version.variables]
        return same_slots and accepted & set(last.combinations()) == self.accepted


def spans(history: list[OpVersion], survey: Survey) -> list[Span]:
    found: list[Span] = []
    for version in (version for version in history if version.opset <= survey.opset):
        accepted = set(survey.accepted.get(f"{version.name} {version.opset}", []))
        if found and found[-1].continues_with(version, accepted):
            found[-1].versions.append(version)
            found[-1].accepted = accepted
            continue
        if found:
            found[-1].end = version.opset - 1
        found.append(Span([version], accepted))
    return [span for span in found if span.accepted]


def products(accepted: set[Types]) -> list[Product]:
    """The same combinations in few rows: those that differ in one slot are merged, slot by slot."""
    rows = [tuple(frozenset([name]) for name in types) for types in sorted(accepted)]
    for i in range(len(rows[0])):
        merged: dict[Product, frozenset[str]] = {}
        for row in rows:
            rest = row[:i] + row[i + 1 :]
            merged[rest] = merged.get(rest, frozenset()) | row[i]
        rows = [(*rest[:i], names, *rest[i:]) for rest, names in merged.items()]
    return rows


def cast_product(accepted: set[Types]) -> Product:
    sources = frozenset(source for source, to in accepted if to == "float")
    return sources, frozenset(to for source, to in accepted if source == "float")


def type_list(names: frozenset[str]) -> str:
    words = []
    for word, members in SETS.items():
        if members <= names:
            words.append(word)
            names -= members
    return " ".join([*words, *sorted(names, key=element_type)])


def kernel_row(fields: list[str], slots: Sequence[str], row: Product) -> str:
    types = [f'{slot} = "{type_list(names)}"' for slot, names in zip(slots, row, strict=True)]
    return "{ " + ", ".join([*fields, *types]) + " }"


def kernels(span: Span) -> list[str]:
    last = span.versions[-1]
    opsets = f"{span.versions[0].opset}+" if span.end is None else f"{span.versions[0].opset}-{span.end}"
    rows = [cast_product(span.accepted)] if last.name in CASTS else products(span.accepted)
    return [kernel_row([f'opsets = "{opsets}"'], [variable.slot for variable in last.variables], row) for row in rows]


def entry(key: str, rows: list[str]) -> str:
    return f"{key} = [{rows[0]}]" if len(rows) == 1 else "\n".join([f"{key} = [", *(f"  {row}," for row in rows), "]"])


def entries(histories: dict[str, list[OpVersion]], survey: Survey) -> dict[str, str]:
    """For each op that has a kernel, its line of a [kernels] table."""
    rows = {
        name: [row for span in spans(history, survey) for row in kernels(span)] for name, history in histories.items()
    }
    return {name: entry(name, rows[name]) for name in rows if rows[name]}


def contrib_entries(forms: dict[str, Form]) -> dict[str, str]:
    """The same for the contrib ops that have a domain of their own."""
    return {
        name: entry(f'"{name}"', [kernel_row([], form.slots, row) for row in products(set(form.accepted))])
        for name, form in forms.items()
        if "::" in name
    }


def plugin_lines(now: Iterable[str], before: Iterable[str] = ()) -> list[str]:
    """For the contrib ops in the standard domain, which a target file lists as plugins."""
    added = [name for name in now if "::" not in name and name not in before]
    return [f"plugins = {json.dumps(added)}"] if added else []


def section(survey: Survey, now: dict[str, str], before: dict[str, str], table: str) -> list[str]:
    """One release, as what has changed since the one before. `table` is the header of its kernels."""
    lines = [
        f'opsets = "{LOWEST_OPSET}-{survey.opset}"',
        f'ir_versions = "3-{survey.ir_version}"',
        f'domains = {{ "ai.onnx.ml" = "1-{survey.ml_opset}" }}',
    ]
    if removed := [f'"{name}"' for name in before if name not in now]:
        lines.append(f"remove_ops = [{', '.join(removed)}]")
    if changed := [line for name, line in now.items() if before.get(name) != line]:
        lines += ["", f"[{table}]", *changed]
    return lines
