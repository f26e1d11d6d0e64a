"""The words in which probes are written."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onnxfit.probe.cases import stamp
from onnxfit.probe.runner import Array, Feed

Shape = tuple[int, ...]
TYPES = ("float32", "float64", "float16", "bool", *(f"{sign}int{n}" for sign in ("", "u") for n in (8, 16, 32, 64)))
LONGEST_NAME = 230  # It becomes that of a folder.
ODD_SHAPES: tuple[Shape, ...] = (
    (),
    (1,),
    (5,),
    (2, 1, 3, 1, 2),
    (2, 1, 2, 1, 2, 3),
    (2, 1, 1, 2, 1, 1, 2),
    (0,),
    (2, 0),
)


@dataclass(frozen=True)
class Fed:
    """A graph input with arbitrary values from `low` up to `high`, none of them near zero."""

    shape: Shape
    dtype: str = "float32"
    low: float = -4
    high: float = 4

    def draw(self, random: np.random.Generator) -> Array:
        if self.dtype == "bool":
            return np.asarray(random.random(self.shape) < 0.5)
        low = max(self.low, 0) if self.dtype.startswith("u") else self.low
        values = np.asarray(random.uniform(low, self.high, self.shape)).astype(self.dtype)
        return np.asarray(np.where(np.abs(values) < 0.05, self.high / 2, values)).astype(self.dtype)


class Stored(Fed):
    """The same, as an initializer."""


# An input of a node: fed, an initializer (integers are int64), or omitted.
Operand = Fed | Array | list[Any] | int | None


@dataclass
class Probe:
    name: str
    model: onnx.ModelProto
    inputs: Feed
    equivalent: onnx.ModelProto | None = None  # A plainer spelling, to compute the expected outputs with.
    dynamic: bool = False  # It declares names in place of sizes.

    @property
    def is_standard(self) -> bool:
        """Whether ONNX defines all its ops, and so can tell whether it is valid."""
        return all(onnx.defs.has(node.op_type, node.domain) for node in self.model.graph.node)

    def infer_output_types(self) -> bool:
        try:
            inferred = onnx.shape_inference.infer_shapes(self.model, check_type=True, strict_mode=True)
        except onnx.shape_inference.InferenceError:
            return False
        for value, found in zip(self.model.graph.output, inferred.graph.output, strict=True):
            value.type.CopyFrom(found.type)
        return all(
            value.type.tensor_type.elem_type or value.type.HasField("sequence_type")
            for value in self.model.graph.output
        )

    def declare_outputs(self, outputs: list[Array]) -> list[Array]:
        """Declares their shapes, and returns them in their declared types."""
        typed = []
        for value, array in zip(self.model.graph.output, outputs, strict=True):
            if value.type.HasField("sequence_type"):
                typed.append(np.array(len(array)) if isinstance(array, list) else array)
                continue
            element_type = value.type.tensor_type.elem_type or helper.np_dtype_to_tensor_dtype(array.dtype)
            sizes = size_names(value.name, array.shape) if self.dynamic else np.shape(array)
            value.type.CopyFrom(helper.make_tensor_type_proto(element_type, sizes))
            typed.append(np.asarray(array, helper.tensor_dtype_to_np_dtype(element_type)))
        return typed


def size_names(tensor: str, shape: Shape) -> list[str | int]:
    """Sizes of 1 stay, as a model's own do where they are there to be squeezed or to broadcast."""
    return [1 if size == 1 else f"{tensor}_{axis}" for axis, size in enumerate(shape)]


def dynamic(probe: Probe) -> Probe:
    """The probe with names for the sizes of its first input, and of its outputs."""
    first = probe.model.graph.input[0]
    sizes = size_names(first.name, probe.inputs[first.name].shape)
    first.type.CopyFrom(helper.make_tensor_type_proto(first.type.tensor_type.elem_type, sizes))
    return replace(probe, name=f"dynamic+{probe.name}", dynamic=True)


def describe(operand: Operand) -> str:
    if isinstance(operand, Fed):
        return f"{'stored-' * isinstance(operand, Stored)}{operand.dtype}[{'x'.join(map(str, operand.shape))}]"
    array = np.asarray(operand)
    return str(array.tolist()) if array.size <= 14 else f"stored[{'x'.join(map(str, array.shape))}]"


def build(
    name: str, opset: int, nodes: list[onnx.NodeProto], operands: dict[str, Operand], outputs: list[str]
) -> Probe:
    name = re.sub(r"[^\w.,=+-]", "", name.replace("[", "_").replace("]", ""))
    if len(name) > LONGEST_NAME:
        name = f"{name[:LONGEST_NAME]}-{zlib.crc32(name.encode()):x}"
    random = np.random.default_rng(zlib.crc32(name.encode()))
    graph = helper.make_graph(nodes, "probe", [], [onnx.ValueInfoProto(name=output) for output in outputs])
    inputs = {}
    for key, operand in operands.items():
        if isinstance(operand, Stored):
            graph.initializer.append(numpy_helper.from_array(operand.draw(random), key))
        elif isinstance(operand, Fed):
            inputs[key] = operand.draw(random)
            element_type = helper.np_dtype_to_tensor_dtype(inputs[key].dtype)
            graph.input.append(helper.make_tensor_value_info(key, element_type, operand.shape))
        elif operand is not None:
            array = np.asarray(operand, np.int64 if isinstance(operand, list | int) else None)
            graph.initializer.append(numpy_helper.from_array(array, key))
    model = helper.make_model(graph)
    stamp(model, opset)
    model.opset_import.extend(helper.make_opsetid(domain, 1) for domain in sorted({n.domain for n in nodes} - {""}))
    return Probe(name, model, inputs)


def node(op: str, opset: int, /, *operands: Operand, outputs: int = 1, **attributes: Any) -> Probe:
    """A model of one node, of "Op" or "domain.Op". An attribute that is None is left out."""
    attributes = {key: value for key, value in attributes.items() if value is not None}
    runs = [(text, len(list(equal))) for text, equal in groupby(map(describe, operands))]
    words = [op, str(opset), *(text + f"-times-{count}" * (count > 1) for text, count in runs)]
    words += [f"{key}={value}" for key, value in attributes.items()]
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    results = [f"y{i}" for i in range(outputs)]
    domain, _, op = op.rpartition(".")
    nodes = [helper.make_node(op, names, results, domain=domain or None, **attributes)]
    return build(
        "+".join(words) + f"+{outputs}" * (outputs > 1), opset, nodes, dict(zip(names, operands, strict=True)), results
    )


def graph(name: str, opset: int, text: str, outputs: str = "y", **operands: Operand) -> Probe:
    """A model of several nodes, given in ONNX's text syntax."""
    nodes = list(onnx.parser.parse_graph(f"probe () => () {{ {text} }}").node)
    return build(f"graph+{name}", opset, nodes, operands, outputs.split())


def combinations(**choices: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Every way to give each attribute one of its choices."""
    return (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))


def floats(*values: float) -> Array:
    return np.array(values, np.float32)
