"""Asks one build of ONNX Runtime about its own ops: which it has, with which inputs, attributes and types.

Old releases and the WebAssembly build show no list of them. So the ops to ask about come from the releases that do,
and the answers come from the errors with which a build refuses one-node models.
"""

import itertools
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import onnx
from onnx import helper

from onnxfit.probe.runner import Backend, Refusal, Runner
from tools.harness.backends import ONNXRUNTIMES, python_with_onnxruntime
from tools.harness.install import execute
from tools.ort_kernels.nodes import BRANCH, REQUIRED_BY_KIND, Types, element_type

SAMPLES = REQUIRED_BY_KIND | {
    "INT": 2,
    "STRINGS": ["a"],
    "GRAPH": BRANCH,
    "TENSOR": helper.make_tensor("", 1, [1], [1]),
}
TOO_MANY = 99
NO_KERNEL = re.compile("Could not find an implementation|Failed to find kernel|Type Error|Invalid tensor data type")
# A kernel that objects to our made-up attributes has been found.
KERNEL_FOUND = re.compile("Exception during initialization|OpKernelInfo|KernelInfoType|subgraph")


class Input(NamedTuple):
    variable: str
    types: list[str]


@dataclass
class Op:
    """All that any release says of an op."""

    name: str
    inputs: list[Input] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)  # Their kinds, by name.

    def learn(self, inputs: list[Input], attributes: dict[str, str]) -> None:
        """From a release that is newer than those before."""
        for old, new in zip(self.inputs, inputs, strict=False):
            new.types[:] = {*old.types, *new.types}
        for new in inputs:  # float16 may run through inserted casts.
            new.types[:] = sorted({*new.types, *["float16"] * ("float" in new.types)}, key=element_type)
        self.inputs = inputs + self.inputs[len(inputs) :]
        self.attributes |= attributes

    def model(self, types: Sequence[str | None], outputs: int, attributes: Sequence[str]) -> bytes:
        domain, _, name = self.name.rpartition("::")
        names = [f"x{i}" if each else "" for i, each in enumerate(types)]
        values = {key: SAMPLES[self.attributes[key]] for key in attributes}
        node = helper.make_node(name, names, [f"y{i}" for i in range(outputs)], domain=domain, **values)
        inputs = [helper.make_tensor_value_info(f"x{i}", element_type(t), None) for i, t in enumerate(types) if t]
        graph = helper.make_graph([node], "probe", inputs, [onnx.ValueInfoProto(name="y0")])
        imports = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, ir_version=7, opset_imports=imports).SerializeToString())


@dataclass
class Form:
    """An op as one build takes it."""

    counts: dict[str, list[int]]  # The fewest and the most, by "input" and "output".
    needed_inputs: list[int] = field(default_factory=list)  # Those that cannot be an empty name.
    needed_attributes: list[str] = field(default_factory=list)
    unknown_attributes: list[str] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    accepted: list[Types] = field(default_factory=list)  # A type for each slot.


def catalogue() -> list[Op]:
    ops: dict[str, Op] = {}
    for backend in ONNXRUNTIMES:
        text = execute(*python_with_onnxruntime(backend.version), Path(__file__).with_name("registry.py"))
        for name, schema in json.loads(text).items():
            ops.setdefault(name, Op(name)).learn([Input(*each) for each in schema["inputs"]], schema["attributes"])
    return [ops[name] for name in sorted(ops) if all(each.types for each in ops[name].inputs)]


def complaint(runner: Runner, model: bytes) -> str:
    try:
        runner.run(model)
    except Refusal as error:
        return str(error)
    return ""


def count_range(why: str, noun: str) -> list[int] | None:
    found = re.search(rf"has {noun} size \d+ not in range \[min=(\d+), max=(\d+)\]", why)
    return [int(number) for number in found.groups()] if found else None


def ask_signature(runner: Runner, op: Op) -> Form | None:
    """A node's form is checked before its types, so all inputs can be floats. None if the build lacks the op."""

    def ask(inputs: int, outputs: int, attributes: Sequence[str] = (), omitted: int | None = None) -> str:
        return complaint(
            runner, op.model([None if i == omitted else "float" for i in range(inputs)], outputs, attributes)
        )

    inputs = count_range(ask(TOO_MANY, 1), "input") or count_range(ask(0, 1), "input")
    if not inputs:
        return None
    outputs = count_range(ask(inputs[0], TOO_MANY), "output") or [1, TOO_MANY]
    form = Form({"input": inputs, "output": outputs})
    counts = min(inputs[1], len(op.inputs)), max(1, outputs[0])
    form.needed_inputs = [i for i in range(counts[0]) if "marked single" in ask(*counts, omitted=i)]
    form.unknown_attributes = [
        name
        for name in sorted(op.attributes)
        if re.search("Unrecognized attribute|Mismatched attribute type", ask(*counts, [name]))
    ]
    while missing := re.search(r"Required attribute '(\w+)' is missing", ask(*counts, form.needed_attributes)):
        if missing[1] not in op.attributes or missing[1] in form.unknown_attributes:
            return None  # It is another op of the same name.
        form.needed_attributes.append(missing[1])
    return form


def ask_types(runner: Runner, op: Op, form: Form) -> None:
    inputs, outputs = op.inputs[: form.counts["input"][1]], form.counts["output"]
    firsts = {each.variable: i for i, each in reversed(list(enumerate(inputs)))}
    chosen = sorted(i for i in firsts.values() if len(inputs[i].types) > 1)
    needed = {*chosen, *form.needed_inputs, *range(form.counts["input"][0])}
    form.slots, doubts = [f"in{i}" for i in chosen], []
    for types in itertools.product(*(inputs[i].types for i in chosen)):
        by_variable = {inputs[i].variable: name for i, name in zip(chosen, types, strict=True)}
        every = [by_variable.get(each.variable, each.types[0]) for each in inputs]
        fewest = [name if i in needed else None for i, name in enumerate(every)][: max(needed) + 1]
        # Some ops' inference cannot do without their optional values, and that of others rules out having them all.
        for given, results in ((every, min(outputs[1], 3)), (fewest, max(outputs[0], 1))):
            why = complaint(runner, op.model(given, results, form.needed_attributes))
            if not why or KERNEL_FOUND.search(why):
                form.accepted.append(types)
                break
            if NO_KERNEL.search(why):
                break
        else:
            doubts.append(why)
    if doubts and not form.accepted:  # The probe may be at fault, and not the backend.
        print(f"{runner.backend.target} {op.name}: {doubts[0]}", file=sys.stderr)


def ask_contrib(backend: Backend, ops: Sequence[Op]) -> dict[str, Form]:
    """The ops for which the build has a kernel."""
    with Runner(backend) as runner:
        forms = {op.name: form for op in ops if (form := ask_signature(runner, op))}
        for op in (op for op in ops if op.name in forms):
            ask_types(runner, op, forms[op.name])
    return {name: form for name, form in forms.items() if form.accepted}
