"""What a backend refuses only as a graph's input or output, and how a part of a model gets round that."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from onnxfit.probe.example import Example, declaration
from onnxfit.probe.facts import type_name

INNER_TYPES = ("bool", "int8", "uint8", "int32", "int64")  # Models have these inside, even if no input can.


@dataclass
class Edges:
    not_input: list[str] = field(default_factory=list)
    not_output: list[str] = field(default_factory=list)
    scalar_inputs: bool = True
    empty_inputs: bool = True

    def can_carry(self, example: Example) -> bool:
        refused = {type_name(x.dtype) for x in example.inputs.values()}.intersection(self.not_input)
        refused |= {type_name(x.dtype) for x in example.outputs}.intersection(self.not_output)
        return refused <= set(INNER_TYPES) and (self.empty_inputs or all(x.size for x in example.inputs.values()))

    def adapted(self, example: Example) -> Example:
        """With floats and vectors at the edges, and nodes that make the rest of those. Then the op is what is tried."""
        model, inputs = copy.deepcopy(example.model), {}
        graph, first, last = model.graph, [], []
        for value in (value for value in graph.input if value.name in example.inputs):
            name, array = value.name, example.inputs[value.name]
            if array.ndim == 0 and not self.scalar_inputs:
                graph.initializer.append(numpy_helper.from_array(np.zeros(0, np.int64), f"{name}/shape"))
                first.append(helper.make_node("Reshape", [f"{name}/vector", f"{name}/shape"], [name]))
                name, array = f"{name}/vector", array.reshape(1)
            if type_name(array.dtype) in self.not_input:
                first.append(helper.make_node("Cast", [f"{name}/float"], [name], to=value.type.tensor_type.elem_type))
                name, array = f"{name}/float", array.astype(np.float32)
            value.CopyFrom(declaration(name, array))
            inputs[name] = array
        for value, array in zip(graph.output, example.outputs, strict=True):
            if type_name(array.dtype) in self.not_output:
                last.append(helper.make_node("Cast", [value.name], [f"{value.name}/float"], to=TensorProto.FLOAT))
                value.CopyFrom(declaration(f"{value.name}/float", array.astype(np.float32)))
        if not first and not last:
            return example
        nodes = [*reversed(first), *graph.node, *last]
        graph.ClearField("node")
        graph.node.extend(nodes)
        return replace(example, model=model, inputs=inputs)
