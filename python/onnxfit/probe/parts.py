"""Takes a whole model apart, to find the node or the few nodes that a backend fails on."""

import copy
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

import onnx

from onnxfit.probe.cases import all_nodes
from onnxfit.probe.example import Example, assemble, stored_tensors
from onnxfit.probe.facts import NodeFacts, node_facts
from onnxfit.probe.lab import Lab
from onnxfit.probe.oracle import expected_outputs
from onnxfit.probe.runner import Runner

INNER_ERROR = 1e-3  # Of an inner tensor as a vector. Single elements may have cancelled.


def reads(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and those of the nodes in its subgraphs."""
    inner = (each for attribute in node.attribute if attribute.HasField("g") for each in all_nodes(attribute.g))
    return [name for each in (node, *inner) for name in each.input if name]


class Anatomy:
    """A model with the value of each of its tensors. `nodes` is empty if those cannot be computed."""

    def __init__(self, whole: Example, runtime: Runner) -> None:
        self.whole = whole
        self.stored = stored_tensors(whole.model.graph)
        self.tensors = {**self.stored, **whole.inputs}
        nodes = [node for node in whole.model.graph.node if node.output[0] not in self.stored]
        self.producers = {name: node.op_type for node in nodes for name in node.output if name}
        opened = copy.deepcopy(whole.model)
        opened.graph.ClearField("output")
        opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.producers)
        values = expected_outputs(opened, whole.inputs, runtime)
        self.tensors |= dict(zip(self.producers, values or (), strict=False))
        self.nodes = nodes if values else []
        self.fixed = set(self.stored)  # What follows from constants and sizes alone.
        for node in self.nodes:
            if node.op_type in ("Shape", "Size") or self.fixed.issuperset(set(reads(node)) & self.tensors.keys()):
                self.fixed.update(node.output)

    def facts(self, node: onnx.NodeProto, among: Sequence[onnx.NodeProto] = ()) -> NodeFacts:
        producers = {name: each.op_type for each in among for name in each.output}
        return node_facts(node, self.whole.opset, self.tensors, self.stored, producers)

    def telling_nodes(self) -> list[onnx.NodeProto]:
        """Those of which it says something that the model passed: the backend cannot have folded them, or an input."""
        folded = self.fixed - self.stored.keys()
        standard = (node for node in self.nodes if not node.domain and onnx.defs.has(node.op_type))
        return [node for node in standard if not folded & {*node.input, *node.output}]

    def cut(self, nodes: Sequence[onnx.NodeProto]) -> Example | None:
        """None if nothing is fed to them."""
        made = {name for node in nodes for name in node.output if name}
        read = dict.fromkeys(name for node in nodes for name in reads(node) if name in self.tensors)
        fed = {name: self.tensors[name] for name in read if name not in made and name not in self.stored}
        stored = {name: self.stored[name] for name in read if name in self.stored}
        last = [name for name in nodes[-1].output if name]
        name = f"{self.whole.name}: {' '.join(node.op_type for node in nodes[-6:])}"
        part = assemble(name, self.whole.opset, nodes, fed, stored, {key: self.tensors[key] for key in last})
        if {value.name for value in self.whole.model.graph.output}.isdisjoint(last):
            part = replace(part, error_bound=INNER_ERROR, inner=True)
        else:
            part = replace(part, error_bound=self.whole.error_bound)
        return part if fed else None

    def cone(self, nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
        """Those of them that the last one depends on."""
        needed, kept = set(nodes[-1].output), []
        for node in reversed(nodes):
            if needed.intersection(node.output):
                kept.append(node)
                needed.update(reads(node))
        return kept[::-1]

    def smallest_failure(self, lab: Lab) -> list[onnx.NodeProto]:
        """By bisection: the first node whose result goes wrong, and then as few of the nodes before it as will do."""

        def fails(nodes: Sequence[onnx.NodeProto]) -> bool:
            part = self.cut(self.cone(nodes))
            return bool(part and not lab.examine(part).passed)

        varying = [node for node in self.nodes if node.output[0] not in self.fixed]
        for end in self._ends(varying):
            cone = self.cone(self.nodes[: self.nodes.index(end) + 1])
            if fails(cone):
                break
        else:
            return []
        while True:  # Into the branch that fails, until no node's own inputs do.
            ends = [i for i, node in enumerate(cone[:-1]) if node.output[0] not in self.fixed]
            first = bisect_left(ends, True, key=lambda i: fails(cone[: i + 1]))
            if first == len(ends):
                break
            cone = self.cone(cone[: ends[first] + 1])
        start = bisect_left(range(len(cone)), True, lo=1, key=lambda i: not fails(cone[i:])) - 1
        cone = self.cone(cone[start:])
        for node in cone[:-1] if len(cone) < 12 else ():
            if fails(fewer := [each for each in cone if each is not node]):
                cone = self.cone(fewer)
        return cone

    def _ends(self, nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
        outputs = {value.name for value in self.whole.model.graph.output}
        return (node for node in nodes if outputs.intersection(node.output))
