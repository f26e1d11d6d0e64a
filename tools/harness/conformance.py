"""Lays out ONNX's own conformance cases, from the installed `onnx` package, and two variants of them.

Two things make the cases resemble deployed models. Only deterministic ones of the standard domain, with ordinary
tensors in and out, are kept. And an input that exporters write as a constant (axes, pads, a shape) becomes an
initializer. Those in disputed.txt are left out: a recent ONNX Runtime itself misses their expected numbers.
"""

from pathlib import Path

import onnx
from onnx import numpy_helper

from onnxfit.probe.cases import Case, all_nodes, find_cases, is_valid, stamp, standard_opset, write_case
from onnxfit.probe.conformance import DATA, PARAMETERS, PARAMETERS_OF, is_ordinary, node_cases
from onnxfit.probe.runner import Runner
from tools.harness.backends import STAND_IN
from tools.harness.install import once
from tools.harness.judge import Verdict, judge

OLD_OPSETS = (9, 11, 13)


def parameter_positions(model: onnx.ModelProto) -> list[int]:
    """Of the graph inputs to freeze. The first always stays an input."""
    names = set()
    for node in model.graph.node:
        roles = [formal.name for formal in onnx.defs.get_schema(node.op_type, standard_opset(model)).inputs]
        wanted = PARAMETERS | PARAMETERS_OF.get(node.op_type, set())
        names |= {name for name, role in zip(node.input, roles, strict=False) if role in wanted}
    return [i for i, value in enumerate(model.graph.input) if i > 0 and value.name in names]


def write_node_case(source: Case, model: onnx.ModelProto, folder: Path) -> None:
    plain = source.folder.with_name(source.name.partition("_expanded")[0])  # An expansion hides its inputs' roles.
    twin = onnx.load(plain / "model.onnx") if plain.is_dir() else model
    frozen = parameter_positions(twin if is_ordinary(twin) else model)
    data = source.data_sets()[0]
    names = [model.graph.input[i].name for i in frozen]
    model.graph.initializer.extend(numpy_helper.from_array(data.inputs[name], name) for name in names)
    for i in reversed(frozen):
        del model.graph.input[i]
    if frozen:
        model.ir_version = max(model.ir_version, 4)  # IR 3 wants every initializer among the inputs.
    write_case(folder, model, data)


def lay_out(out: Path) -> None:
    disputed = Path(__file__).with_name("disputed.txt").read_text().split()
    for case, model in node_cases():
        if (name := case.name.removeprefix("test_")) not in disputed:
            write_node_case(case, model, out / name)
    for case in (case for folder in sorted(DATA.glob("pytorch-*")) for case in find_cases(folder)):
        if is_ordinary(model := onnx.load(case.model)):
            write_case(out / case.name.replace("test_", "pytorch_", 1), model, case.data_sets()[0])


def lowest_opset(model: onnx.ModelProto) -> int:
    """At which every op keeps its version. Hardly any backend goes below 7."""
    own = standard_opset(model)
    versions = [onnx.defs.get_schema(node.op_type, own).since_version for node in all_nodes(model.graph)]
    return int(max(min(own, 7), *versions))


def lay_out_restamped(out: Path) -> None:
    for case in find_cases(conformance()):
        model = onnx.load(case.model)
        stamp(model, lowest_opset(model))
        write_case(out / case.name, model, case.data_sets()[0])


def lay_out_backdated(out: Path) -> None:
    with Runner(STAND_IN) as runner:
        for case in find_cases(conformance()):
            model, data = onnx.load(case.model), case.data_sets()
            for opset in [opset for opset in OLD_OPSETS if opset < lowest_opset(model)]:
                stamp(model, opset)
                if is_valid(model) and judge(runner, model, data).verdict == Verdict.PASS:
                    write_case(out / f"{case.name}-{opset}", model, data[0])


def conformance() -> Path:
    """The cases with their own stamps."""
    return once(f"conformance-{onnx.__version__}", lay_out)


def restamped() -> Path:
    """Each case at the lowest opset and IR version at which its ops keep their versions."""
    return once(f"restamped-{onnx.__version__}", lay_out_restamped)


def backdated() -> Path:
    """Each case at the older opsets at which it is still valid, and still gives its numbers on ONNX Runtime."""
    return once(f"backdated-{onnx.__version__}", lay_out_backdated)
