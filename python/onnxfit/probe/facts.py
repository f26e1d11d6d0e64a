"""What is kept of a node that was tried: all that a condition in a target file could ask of it, as plain JSON."""

from collections.abc import Container, Mapping
from functools import cache
from typing import Any, TypedDict

import numpy as np
import onnx
from onnx import AttributeProto, helper

from onnxfit.probe.example import Example
from onnxfit.probe.runner import Array

MOST_VALUES = 16
PLAIN = (AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT, AttributeProto.FLOATS, AttributeProto.STRING)


class ValueFacts(TypedDict):
    type: str
    shape: list[int]
    stored: bool
    min: float | None
    max: float | None
    values: list[float] | None
    producer: str | None


class NodeFacts(TypedDict):
    op: str
    opset: int
    attributes: dict[str, Any]  # Those that are written.
    inputs: list[ValueFacts | None]
    outputs: list[ValueFacts | None]


def type_name(dtype: Any) -> str:
    """As in ONNX's text syntax."""
    return str(onnx.TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))).lower()


@cache
def schema_of(op: str, opset: int) -> onnx.defs.OpSchema:
    return onnx.defs.get_schema(op, opset)


@cache
def versions_of(op: str) -> list[int]:
    """The opsets at which the op changed."""
    schemas = onnx.defs.get_all_schemas_with_history()
    return sorted(schema.since_version for schema in schemas if schema.name == op and not schema.domain)


def plain_value(attribute: AttributeProto) -> Any:
    """True for a tensor, a graph or a list of texts, of which only the presence is kept."""
    value = helper.get_attribute_value(attribute) if attribute.type in PLAIN else True
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def value_facts(array: Array, stored: bool, producer: str | None) -> ValueFacts:
    finite = array[np.isfinite(array)] if array.dtype.kind == "f" else array
    numeric = finite.size > 0 and array.dtype.kind in "biuf"
    return {
        "type": type_name(array.dtype),
        "shape": list(array.shape),
        "stored": stored,
        "min": float(finite.min()) if numeric else None,
        "max": float(finite.max()) if numeric else None,
        "values": array.ravel().tolist() if array.size <= MOST_VALUES and array.dtype.kind in "iu" else None,
        "producer": producer,
    }


def node_facts(
    node: onnx.NodeProto, opset: int, tensors: Mapping[str, Array], stored: Container[str], producers: Mapping[str, str]
) -> NodeFacts:
    inputs, outputs = (
        [value_facts(tensors[name], name in stored, producers.get(name)) if name in tensors else None for name in names]
        for names in (node.input, node.output)
    )
    attributes = {attribute.name: plain_value(attribute) for attribute in node.attribute}
    return {"op": node.op_type, "opset": opset, "attributes": attributes, "inputs": inputs, "outputs": outputs}


def facts_of(example: Example) -> NodeFacts:
    """Of its lone node."""
    return node_facts(example.node, example.opset, example.tensors, example.stored, {})


def typed_slots(op: str, opset: int) -> dict[str, list[str]]:
    """For each of the op's type variables, the slots that have it: `{"T": ["in0", "in1", "out0"]}`."""
    schema = schema_of(op, opset)
    slots: dict[str, list[str]] = {}
    choices = {each.type_param_str for each in schema.type_constraints if len(each.allowed_type_strs) > 1}
    for side, formals in (("in", schema.inputs), ("out", schema.outputs)):
        for position, formal in enumerate(formals):
            if formal.type_str in choices:
                slots.setdefault(formal.type_str, []).append(f"{side}{position}")
    return slots


def slot_types(facts: NodeFacts) -> dict[str, str]:
    """The node's type at the first slot of each type variable."""
    values = {f"in{i}": value for i, value in enumerate(facts["inputs"])}
    values |= {f"out{i}": value for i, value in enumerate(facts["outputs"])}
    firsts = (slots[0] for slots in typed_slots(facts["op"], facts["opset"]).values())
    return {slot: value["type"] for slot in firsts if (value := values.get(slot))}
