"""From a generator and a seed to a model, its inputs and what it should compute."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from .case import Case, Discard, as_list
from .generators import Generator
from .runtimes import attempt, on_onnxruntime, on_reference
from .values import code

RUNS = 3


@dataclass(frozen=True)
class Ticket:
    """Names one case."""

    generator: Generator
    seed: int
    number: int

    @property
    def target(self):
        return self.generator.targets[self.number % len(self.generator.targets)]

    @property
    def command(self):
        name = self.generator.name
        return f"./dev exec python -m tests.property --generator {name} --seed {self.seed} --case {self.number}"


@dataclass
class Run:
    feed: dict
    expected: list
    oracle: str  # "generator", "onnxruntime" or "reference"


@dataclass
class Sample:
    model: onnx.ModelProto
    runs: list
    tolerance: tuple | None


def generate(ticket, run=0, varied=()):
    generator = ticket.generator
    seed, turn = f"{generator.name} {ticket.seed} {ticket.number}", ticket.number // len(generator.targets)
    case = Case(seed, generator.opsets, ticket.target, turn, run, varied)
    with np.errstate(all="ignore"):
        case.outputs = as_list(generator.build(case))
    return case


def structure(case):
    inputs = [(x.name, x.dtype, x.rank) for x in case.inputs]
    return inputs, [part.SerializeToString() for part in case.nodes + case.constants], [y.name for y in case.outputs]


def rerun(ticket, first, run):
    """The same graph on other values, and with as many dynamic sizes changed as leave the graph the same."""

    def with_sizes(varied):
        try:
            case = generate(ticket, run, varied)
        except Discard:
            return None
        return case if structure(case) == structure(first) else None

    if case := with_sizes(range(first.dynamic_sizes)):
        return case
    varied, case = [], with_sizes(())
    for index in range(first.dynamic_sizes):
        if changed := with_sizes([*varied, index]):
            varied, case = [*varied, index], changed
    return case


def declared_size(sizes):
    """What an input declares for a size that is this in each run: a number, a name or None."""
    names = {getattr(size, "name", int(size)) for size in sizes}
    return names.pop() if len(names) == 1 else None


def assemble(cases):
    first = cases[0]
    inputs = []
    for tensors in zip(*(case.inputs for case in cases), strict=True):
        shape = [declared_size(sizes) for sizes in zip(*(x.shape for x in tensors), strict=True)]
        inputs.append(helper.make_tensor_value_info(tensors[0].name, code(tensors[0].dtype), shape))
    outputs = [onnx.ValueInfoProto(name=y.name) for y in first.outputs]
    graph = helper.make_graph(first.nodes, "g", inputs, outputs, first.constants)
    imports = [helper.make_opsetid(domain, version) for domain, version in {"": first.opset, **first.domains}.items()]
    # The helper's table of releases lags behind the newest opset.
    is_newest = first.opset == onnx.defs.onnx_opset_version()
    least = onnx.IR_VERSION if is_newest else helper.find_min_ir_version_for(imports[:1])
    ir_version = max(least, 8 if first.functions else 4)
    return helper.make_model(graph, opset_imports=imports, ir_version=ir_version, functions=first.functions)


def declare_outputs(model, runs):
    """Gives each output its type, its rank, and those sizes that ONNX's inference finds and the runs bear out."""
    inferred = attempt(onnx.shape_inference.infer_shapes, model) or model
    for index, output in enumerate(model.graph.output):
        arrays = [run.expected[index] for run in runs]
        known = [dim.dim_value or None for dim in inferred.graph.output[index].type.tensor_type.shape.dim]
        known = known if len(known) == arrays[0].ndim else [None] * arrays[0].ndim
        shape = [size if all(a.shape[axis] == size for a in arrays) else None for axis, size in enumerate(known)]
        output.type.CopyFrom(helper.make_tensor_type_proto(code(arrays[0].dtype), shape))


def consult_oracles(model, cases):
    feeds = [{x.name: x.value for x in case.inputs} for case in cases]
    if cases[0].expected is not None:
        return [Run(feed, case.expected, "generator") for feed, case in zip(feeds, cases, strict=True)]
    runs = []
    for feed, outputs in zip(feeds, on_onnxruntime(model, feeds), strict=True):
        if outputs:
            runs.append(Run(feed, outputs, "onnxruntime"))
        elif outputs.lacks_kernel and (outputs := on_reference(model, feed)):
            runs.append(Run(feed, outputs, "reference"))
        else:
            fault = outputs
    if not runs:
        raise Discard(f"the original cannot run: {fault.message}")
    return runs


def invalidity(model):
    fault = attempt(lambda: onnx.checker.check_model(model, full_check=True))
    return None if fault is None else fault.message


def make_sample(ticket):
    first = generate(ticket)
    cases = [first, *filter(None, (rerun(ticket, first, run) for run in range(1, RUNS if first.inputs else 1)))]
    model = assemble(cases)
    runs = consult_oracles(model, cases)
    runs = [run for run in runs if [y.ndim for y in run.expected] == [y.ndim for y in runs[0].expected]]
    declare_outputs(model, runs)
    if first.expected is None and (fault := invalidity(model)):
        raise Discard(f"the original is invalid: {fault}")
    return Sample(model, runs, first.tolerance)
