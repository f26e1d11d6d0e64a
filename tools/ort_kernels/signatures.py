"""Writes as limits what some releases take of a contrib op's inputs, outputs and attributes, and others do not."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tools.harness.releases import in_ranges
from tools.ort_kernels.contrib import Form

Limit = tuple[str, str, str]  # Its id, its requirement as TOML, and its message.


def restrictions(form: Form, history: Sequence[Form]) -> Iterator[Limit]:
    """What this form refuses, and another takes. A node that no release takes is simply invalid."""
    for noun in ("input", "output"):
        most = form.counts[noun][1]
        if any(other.counts[noun][1] > most for other in history):
            yield f"contrib-{noun}s", f'when = "{noun}_count > {most}"', f"{{op}} has no {noun} after its first {most}."
    fewest = form.counts["output"][0]
    if any(other.counts["output"][0] < fewest for other in history):
        yield "contrib-outputs", f'when = "output_count < {fewest}"', f"{{op}} needs {fewest} outputs."
    for i in form.needed_inputs:
        if any(i not in other.needed_inputs for other in history):
            yield "contrib-inputs", f'present = "in{i}"', f"{{op}} needs its input {i}."
    for name in form.needed_attributes:
        if any(name not in other.needed_attributes for other in history):
            yield "contrib-attribute", f'written = ["{name}"]', f"{{op}} needs its attribute {name}."
    for name in form.unknown_attributes:
        yield "contrib-attribute", f'not_written = ["{name}"]', f"{{op}} has no attribute {name}."


def signature_limits(releases: Sequence[dict[str, Form]]) -> list[str]:
    """`releases` has the forms of each release of the harness."""
    indices: dict[tuple[str, Limit], list[int]] = defaultdict(list)
    for index, forms in enumerate(releases):
        for name, form in forms.items():
            for limit in restrictions(form, [each[name] for each in releases if name in each]):
                indices[name, limit].append(index)
    lines = []
    for (name, (code, requirement, message)), found in sorted(indices.items()):
        ranges = in_ranges(found).split(", ")
        lines += ["", "[[limit]]", f'id = "{code}"', f"versions = {json.dumps(ranges if ranges[1:] else ranges[0])}"]
        lines += [f'ops = ["{name}"]', requirement, f'message = "{message}"']
    return lines
