"""One-node models for each version of each standard op, in each combination of element types."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import onnx
from onnx import TensorProto, helper
from onnx.defs import OpSchema

Types = tuple[str, ...]
Option = OpSchema.FormalParameterOption

# ONNX Runtime promises nothing below opset 7, but runs much of 6.
LOWEST_OPSET = 6
# The attribute that sets an output's type, where no input does.
TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "value")
# Any source converts to any destination, so one row and one column of their large table say it all.
CASTS = ("Cast", "CastLike")

REQUIRED_BY_KIND: dict[str, Any] = {"INT": 1, "INTS": [1, 1], "FLOAT": 1.0, "FLOATS": [1.0, 1.0], "STRING": "LEFT"}
BRANCH = onnx.parser.parse_graph("branch () => (float y) { y = Constant <value = float {1}> () }")
BODY = onnx.parser.parse_graph("body (float[] x) => (float[] y) { y = Identity(x) }")
LOOP_BODY = onnx.parser.parse_graph(
    "body (int64 i, bool go, float[] x) => (bool on, float[] y) { on = Identity(go) y = Identity(x) }"
)
# What a node needs before it is valid enough for the search for a kernel to start.
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "Attention": {"q_num_heads": 1, "kv_num_heads": 1},
    "Einsum": {"equation": "i->i"},
    "GRU": {"hidden_size": 1},
    "If": {"then_branch": BRANCH, "else_branch": BRANCH},
    "LSTM": {"hidden_size": 1},
    "LinearAttention": {"update_rule": "linear"},
    "Loop": {"body": LOOP_BODY},
    "Mod": {"fmod": 1},
    "NegativeLogLikelihoodLoss": {"reduction": "none"},
    "RNN": {"hidden_size": 1},
    "RegexFullMatch": {"pattern": "a"},
    "Scan": {"body": BODY},
    "SequenceMap": {"body": BODY},
    "SoftmaxCrossEntropyLoss": {"reduction": "none"},
    "Split": {"num_outputs": 1},
    "TfIdfVectorizer": {"mode": "TF", "ngram_counts": [0], "ngram_indexes": [0], "pool_int64s": [1]},
    "Upsample": {"mode": "nearest"},
}
# Shapes, for the ops whose function bodies do not load without them, or crash.
SHAPES = {
    "CausalConvWithState": ([1, 2, 4], [2, 1, 3]),
    "NegativeLogLikelihoodLoss": ([2, 3], [2]),
    "SoftmaxCrossEntropyLoss": ([2, 3], [2]),
}
# Optional inputs that these cannot do without.
ALL_INPUTS = ("Loop", "Optional", "OptionalHasElement")


def element_type(name: str) -> int:
    return int(TensorProto.DataType.Value(name.upper()))


def type_proto(text: str, shape: list[int] | None = None) -> onnx.TypeProto:
    """From the spelling of a schema, such as "seq(tensor(float))"."""
    kind, _, inner = text.removesuffix(")").partition("(")
    if kind == "tensor":
        return helper.make_tensor_type_proto(element_type(inner), shape)
    return (helper.make_sequence_type_proto if kind == "seq" else helper.make_optional_type_proto)(type_proto(inner))


@dataclass(frozen=True)
class Variable:
    """A type variable of a schema that a node can choose."""

    name: str
    slot: str  # As a target file names the first value of that type.
    choices: Types


class OpVersion:
    """An op as it is at one opset."""

    def __init__(self, schema: Any, opset: int) -> None:  # The stubs of OpSchema are incomplete.
        self.schema = schema
        self.name: str = schema.name
        self.opset = opset
        self.type_attribute = next((name for name in TYPE_ATTRIBUTES if name in schema.attributes), None)
        self.variables = list(self._find_variables())

    def _find_variables(self) -> Iterator[Variable]:
        """None for ops on graphs, sequences and optionals: those are only tried with floats."""
        formals = [*self.schema.inputs, *self.schema.outputs]
        on_containers = self.name.startswith(("Optional", "Sequence")) or self.name.endswith("FromSequence")
        if on_containers or self.name in ("If", "Loop", "Scan"):
            return
        slots = [f"in{i}" for i in range(len(self.schema.inputs))] + (["out0"] if self.type_attribute else [])
        seen = set()
        for slot, formal in zip(slots, formals, strict=False):
            names = [text[7:-1] for text in formal.types if text.startswith("tensor(") and "complex" not in text]
            choices = sorted(names, key=element_type)
            if len(choices) > 1 and formal.type_str not in seen:
                seen.add(formal.type_str)
                yield Variable(formal.type_str, slot, tuple(choices))

    def combinations(self) -> list[Types]:
        every = itertools.product(*(variable.choices for variable in self.variables))
        return [types for types in every if self.name not in CASTS or "float" in types]

    def model(self, types: Types, ir_version: int) -> bytes:
        chosen = {variable.name: name for variable, name in zip(self.variables, types, strict=True)}
        inputs = [self._input(i, formal, chosen) for i, formal in enumerate(self.schema.inputs)]
        while inputs and not inputs[-1].name:
            inputs.pop()
        outputs = [f"y{i}" for i in range(max(1, self.schema.min_output))]
        node = helper.make_node(self.name, [value.name for value in inputs], outputs, **self._attributes(chosen))
        declared = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph([node], "probe", [value for value in inputs if value.name], declared)
        model = helper.make_model(graph, ir_version=ir_version, opset_imports=[helper.make_opsetid("", self.opset)])
        return bytes(model.SerializeToString())

    def _input(self, index: int, formal: OpSchema.FormalParameter, chosen: dict[str, str]) -> onnx.ValueInfoProto:
        carries_choice = any(variable.slot == f"in{index}" for variable in self.variables)
        needed = formal.option != Option.Optional or carries_choice or self.name in ALL_INPUTS
        if not needed or (self.name, index) == ("SequenceMap", 1):
            return onnx.ValueInfoProto()
        usual = ["tensor(float)", "seq(tensor(float))", "tensor(int64)", "optional(tensor(float))", *formal.types]
        text = next(text for text in usual if text in formal.types)
        if formal.type_str in chosen:
            text = f"tensor({chosen[formal.type_str]})"
        shape = SHAPES[self.name][index] if self.name in SHAPES else None
        return helper.make_value_info(f"x{index}", type_proto(text, shape))

    def _attributes(self, chosen: dict[str, str]) -> dict[str, Any]:
        declared = self.schema.attributes
        attributes = {name: REQUIRED_BY_KIND.get(a.type.name) for name, a in declared.items() if a.required}
        attributes |= {name: value for name, value in ATTRIBUTES.get(self.name, {}).items() if name in declared}
        if self.type_attribute and any(variable.slot == "out0" for variable in self.variables):
            name = chosen[self.schema.outputs[0].type_str]
            one: Any = b"" if name == "string" else 1
            number = element_type(name)
            is_tensor = self.type_attribute == "value"
            attributes[self.type_attribute] = helper.make_tensor("", number, [1], [one]) if is_tensor else number
        return attributes


def history(name: str, first_opset: int) -> Iterator[OpVersion]:
    """Each version of the op. One with a function body is there at every opset, as the body loads only at some."""
    for opset in range(first_opset, onnx.defs.onnx_opset_version() + 1):
        schema: Any = onnx.defs.get_schema(name, opset)
        has_body = schema.has_function or schema.has_context_dependent_function
        if opset in (first_opset, schema.since_version) or has_body:
            yield OpVersion(schema, opset)


def op_histories() -> dict[str, list[OpVersion]]:
    schemas = [schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain == ""]
    first_opsets = {s.name: s.since_version for s in sorted(schemas, key=lambda s: -s.since_version)}
    return {name: list(history(name, max(first_opsets[name], LOWEST_OPSET))) for name in sorted(first_opsets)}
