"""A model with its inputs and expected outputs, and the small changes that make a new experiment of it."""

import copy
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onnxfit.probe.cases import is_valid, stamp, standard_opset
from onnxfit.probe.oracle import expected_outputs
from onnxfit.probe.runner import Array, Feed, Runner


@dataclass(frozen=True)
class Example:
    name: str
    model: onnx.ModelProto
    inputs: Feed
    outputs: list[Array]
    error_bound: float = 0  # If it is set, outputs are compared as vectors, to this relative error.
    inner: bool = False  # Its outputs are inside a whole model, where a huge number may stand for an infinite one.

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.model.SerializeToString(deterministic=True))
        for array in self.inputs.values():
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    @property
    def node(self) -> onnx.NodeProto:
        """The last, which in most examples is the only one."""
        node: onnx.NodeProto = self.model.graph.node[-1]
        return node

    @property
    def opset(self) -> int:
        return standard_opset(self.model)

    @cached_property
    def stored(self) -> Feed:
        return stored_tensors(self.model.graph)

    @property
    def tensors(self) -> Feed:
        names = [value.name for value in self.model.graph.output]
        return {**self.stored, **self.inputs, **dict(zip(names, self.outputs, strict=True))}


def stored_tensors(graph: onnx.GraphProto) -> Feed:
    """Initializers, and the outputs of Constant nodes."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            stored[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
    return stored


def declaration(name: str, array: Array) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def assemble(
    name: str, opset: int, nodes: Iterable[onnx.NodeProto], fed: Feed, stored: Feed, results: Mapping[str, Array]
) -> Example:
    inputs, outputs = ([declaration(*item) for item in values.items()] for values in (fed, results))
    initializers = [numpy_helper.from_array(array, key) for key, array in stored.items()]
    model = helper.make_model(helper.make_graph(list(nodes), "probe", inputs, outputs, initializers))
    stamp(model, opset)
    return Example(name, model, fed, list(results.values()))


def with_stored(example: Example, names: Sequence[str]) -> Example | None:
    """Exactly these of a lone node's inputs are initializers. None if nothing would be left to feed."""
    tensors, operands = example.tensors, [name for name in dict.fromkeys(example.node.input) if name]
    fed, stored = ({key: tensors[key] for key in operands if (key in names) == wanted} for wanted in (False, True))
    results = {key: tensors[key] for key in example.node.output if key}
    return assemble(example.name, example.opset, [example.node], fed, stored, results) if fed else None


def with_defaults(example: Example) -> Example | None:
    """A lone node with its default attributes written out. None if it has them all."""
    model = copy.deepcopy(example.model)
    [node] = model.graph.node
    written = [attribute.name for attribute in node.attribute]
    for name, attribute in sorted(onnx.defs.get_schema(node.op_type, example.opset).attributes.items()):
        if attribute.default_value.type and name not in written:
            node.attribute.append(attribute.default_value)
    return replace(example, model=model) if len(node.attribute) > len(written) else None


def recomputed(example: Example, runtime: Runner, changes: Mapping[str, Array], opset: int = 0) -> Example | None:
    """With these tensors replaced, or at another opset. None if that is not valid, or nothing can run it."""
    model, graph = (model := copy.deepcopy(example.model)), model.graph
    if opset:
        stamp(model, opset)
    for value in graph.input:
        if value.name in changes:
            value.CopyFrom(declaration(value.name, changes[value.name]))
    for tensor in graph.initializer:
        if tensor.name in changes:
            tensor.CopyFrom(numpy_helper.from_array(changes[tensor.name], tensor.name))
    for value in graph.output:
        value.ClearField("type")
    inputs = {name: changes.get(name, array) for name, array in example.inputs.items()}
    return completed(example.name, model, inputs, runtime)


def completed(name: str, model: onnx.ModelProto, inputs: Feed, runtime: Runner) -> Example | None:
    """Computes the outputs of a model that does not declare them, and declares them."""
    try:
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph.output
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        return None
    types = [value.type.tensor_type.elem_type for value in inferred]
    if not all(types):
        return None
    for value, element_type in zip(model.graph.output, types, strict=True):
        value.type.tensor_type.elem_type = element_type
    if (outputs := expected_outputs(model, inputs, runtime)) is None:
        return None
    outputs = [np.asarray(x, helper.tensor_dtype_to_np_dtype(t)) for x, t in zip(outputs, types, strict=True)]
    for value, array in zip(model.graph.output, outputs, strict=True):
        value.CopyFrom(declaration(value.name, array))
    return Example(name, model, inputs, outputs) if is_valid(model) else None


def as_type(array: Array, dtype: str) -> Array:
    """Like values in another type. Only 0 becomes 0, so that a divisor stays one."""
    if dtype == "bool":
        return np.asarray(array > 0)
    values = np.clip(np.nan_to_num(array.astype(float)), -100, 100)
    if "int" in dtype:
        values = np.ceil(np.abs(values)) * (1 if dtype.startswith("u") else np.sign(values))
    return np.asarray(values).astype(dtype)
