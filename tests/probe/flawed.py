"""A runner for the tests: ONNX's reference implementation, with faults of the kinds that real backends have."""

import os
import time

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator


def run(model, inputs, outputs):
    print("Backends chatter.")
    proto = onnx.load(model)
    if proto.opset_import[0].version > 17:
        raise ValueError("the opset is too new")
    stored = {tensor.name for tensor in proto.graph.initializer}
    makers = {node.output[0]: node.op_type for node in proto.graph.node}
    for node in proto.graph.node:
        first = inputs.get(node.input[0]) if node.input else None
        if node.op_type == "Selu":
            raise ValueError("no such layer")
        if node.op_type == "Abs" and first is not None and first.dtype.kind == "i":
            os.abort()
        if node.op_type == "Elu" and first is not None and first.dtype == np.float16:
            time.sleep(600)
        if node.op_type == "Transpose" and first is not None and first.ndim > 4:
            raise ValueError("too many axes")
        if node.op_type == "Sub" and node.input[0] in stored:
            node.input.reverse()
        if node.op_type == "Neg" and makers.get(node.input[0]) == "Abs":
            node.op_type = "Identity"
        if node.op_type == "Round" and first is not None:
            return [np.floor(first + 0.5)]
    return ReferenceEvaluator(proto).run(None, inputs)
