"""What the benchmarks need of ONNX files, in a process of its own.

count MODEL                    Prints the number of its nodes, without Constants.
fix CASE OUTPUT [SETTING...]   Writes the case's model with the sizes of its data, and these inputs as constants.
                               If the sizes are those already, it writes nothing.
"""

import sys
from pathlib import Path

import onnx

from onnxfit.probe.cases import Case, all_nodes, fed_inputs


def count(path: Path) -> int:
    return sum(node.op_type != "Constant" for node in all_nodes(onnx.load(path).graph))


def fix(case: Case, output: Path, settings: list[str]) -> None:
    model, [data] = case.loaded
    changed = False
    for value in fed_inputs(model.graph):
        for dim, size in zip(value.type.tensor_type.shape.dim, data.inputs[value.name].shape, strict=True):
            changed |= dim.dim_value != size
            dim.dim_value = size
        if value.name in settings:
            model.graph.initializer.append(onnx.numpy_helper.from_array(data.inputs[value.name], value.name))
            model.graph.input.remove(value)
    if changed:
        onnx.save(model, output)


if __name__ == "__main__":
    if sys.argv[1] == "fix":
        fix(Case(Path(sys.argv[2])), Path(sys.argv[3]), sys.argv[4:])
    else:
        print(count(Path(sys.argv[2])))
