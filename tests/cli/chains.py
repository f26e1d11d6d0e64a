"""Looks into the folder that `split` writes, with ONNX's own checker and with ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime


def run(path, tensors):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    results = session.run(None, {port.name: tensors[port.name] for port in session.get_inputs()})
    return {port.name: result for port, result in zip(session.get_outputs(), results, strict=True)}


def reads(graph):
    names = {output.name for output in graph.output}
    for node in graph.node:
        names.update(node.input, *(reads(attribute.g) for attribute in node.attribute))
    return names


class Folder:
    """Making one asserts that each part is complete, valid, and as split.json describes it."""

    def __init__(self, path):
        self.path = path
        self.index = json.loads((path / "split.json").read_text())
        self.parts = {part["file"].removesuffix(".onnx"): part for part in self.index["parts"]}
        self.graphs = {name: onnx.load(path / part["file"]).graph for name, part in self.parts.items()}
        at_hand = set(self.index["inputs"])
        for name, part in self.parts.items():
            onnx.checker.check_model(path / part["file"], full_check=True)
            graph = self.graphs[name]
            weights = {tensor.name for tensor in graph.initializer}
            assert [port.name for port in graph.input if port.name not in weights] == part["inputs"]
            assert [port.name for port in graph.output] == part["outputs"]
            assert weights | set(part["inputs"]) <= reads(graph)
            assert set(part["inputs"]) <= at_hand and part["fits"] == (name == "target")
            at_hand.update(part["outputs"])
        assert set(self.index["outputs"]) <= at_hand

    def ops(self, name):
        return [node.op_type for node in self.graphs[name].node]

    def run(self, inputs):
        tensors = dict(inputs)
        for part in self.parts.values():
            tensors |= run(self.path / part["file"], tensors)
        return {name: tensors[name] for name in self.index["outputs"]}

    def assert_gives(self, inputs, expected):
        got = self.run(inputs)
        assert got.keys() == expected.keys()
        for name, array in expected.items():
            np.testing.assert_allclose(got[name], array, rtol=1e-4, atol=1e-5, strict=True)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def with_weights(**shapes):
    """An edit that gives a model these initializers."""

    def edit(model):
        for seed, (name, shape) in enumerate(shapes.items(), 1):
            model.graph.initializer.append(onnx.numpy_helper.from_array(noise(*shape, seed=seed) / 4, name))

    return edit
