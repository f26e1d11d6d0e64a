"""Prints the tables of docs/comparison.md: how many models each tool gets to run on two old backends."""

import argparse
import contextlib
import copy
import itertools
import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import onnx
from onnx.version_converter import convert_version

from onnxfit.probe.cases import Case, fed_inputs, find_cases
from onnxfit.probe.program import Onnxfit
from onnxfit.probe.runner import Runner
from tools.bench.rivals import VERSIONS
from tools.harness.backends import BACKENDS, STAND_IN
from tools.harness.conformance import conformance
from tools.harness.convert import Conversion
from tools.harness.install import wheel
from tools.harness.judge import Verdict, judge

PACKAGES = {"polygraphy": "0.53.6", **{name: VERSIONS[name] for name in ("onnx-graphsurgeon", "onnxsim")}}
TARGETS = ("onnxruntime-1.7", "onnxjs-cpu")
OPSETS = (13, 11, 10, 9)
NEWEST_IR_OF_THE_TARGETS = 7
SECONDS = 120
SUITES: dict[str, Callable[[], list[Case]]] = {
    "exports": lambda: find_cases(Path("models")) + find_cases(Path("tests/exports")),
    "conformance": lambda: find_cases(conformance())[::10],
}

Model = onnx.ModelProto
Tool = Callable[[Model], Model]
Mover = Callable[[Model, int], Model]  # To another opset.


def graphsurgeon(model: Model) -> Model:
    import onnx_graphsurgeon as gs

    graph = gs.import_onnx(onnx.shape_inference.infer_shapes(model, data_prop=True))
    folded: Model = gs.export_onnx(graph.toposort().fold_constants().cleanup())
    return folded


def polygraphy(model: Model) -> Model:
    """What `polygraphy surgeon sanitize --fold-constants` calls."""
    from polygraphy.backend.onnx import fold_constants

    folded: Model = fold_constants(copy.deepcopy(model))
    return folded


def onnxsim(model: Model) -> Model:
    from onnxsim import simplify

    simplified: Model = simplify(copy.deepcopy(model))[0]
    return simplified


def unchanged(model: Model) -> Model:
    return model


def renumber(model: Model, opset: int) -> Model:
    """What people do by hand where version_converter refuses."""
    renumbered = copy.deepcopy(model)
    for entry in renumbered.opset_import:
        if entry.domain in ("", "ai.onnx"):
            entry.version = opset
    return renumbered


BOTH = (convert_version, renumber)
ROWS: dict[str, tuple[Tool, Sequence[Mover]]] = {
    "None": (unchanged, ()),
    f"`onnx.version_converter` {onnx.__version__}": (unchanged, (convert_version,)),
    "That, or overwriting the opset's number": (unchanged, BOTH),
    f"Those, and onnx-graphsurgeon {PACKAGES['onnx-graphsurgeon']}": (graphsurgeon, BOTH),
    f"Those, and Polygraphy {PACKAGES['polygraphy']}": (polygraphy, BOTH),
    f"Those, and onnxsim {PACKAGES['onnxsim']}": (onnxsim, BOTH),
}


def with_fixed_sizes(case: Case) -> Model:
    model = onnx.load(case.model)
    inputs = case.data_sets()[0].inputs
    for value in fed_inputs(model.graph):
        element_type = value.type.tensor_type.elem_type
        value.CopyFrom(onnx.helper.make_tensor_value_info(value.name, element_type, inputs[value.name].shape))
    return model


def write_attempts(case: Case, tool: Tool, movers: Sequence[Mover], folder: Path) -> None:
    """The tool alone as 0.onnx, and with each way to each opset. An attempt that fails leaves no file."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    numbers = itertools.count()

    def attempt(step: Callable[..., Model], model: Model | None, *arguments: int) -> Model | None:
        path = folder / f"{next(numbers)}.onnx"
        with contextlib.suppress(Exception):  # Their exceptions have no common base.
            result = step(model, *arguments)
            if movers:
                result.ir_version = min(result.ir_version, NEWEST_IR_OF_THE_TARGETS)
            onnx.save(result, path)
            return result
        return None

    model = with_fixed_sizes(case)
    os.chdir(tempfile.mkdtemp(dir=folder))  # Some of the tools leave files in the working folder.
    alone = attempt(tool, model)
    attempt(unchanged, model)
    for mover, opset in itertools.product(movers, OPSETS):
        moved = attempt(mover, model, opset)
        if tool is not unchanged:
            attempt(mover, alone, opset)
            if mover is convert_version:  # It adds nodes that may fold.
                attempt(tool, moved)


def attempts(case: Case, tool: Tool, movers: Sequence[Mover]) -> dict[str, Model]:
    """They are made in a child, which a tool may crash."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = (case, tool, movers, Path(folder))
        child = multiprocessing.get_context("fork").Process(target=write_attempts, args=arguments)
        child.start()
        child.join(SECONDS)
        child.kill()
        return {path.stem: onnx.load(path) for path in sorted(Path(folder).glob("*.onnx"))}


def best_verdict(runner: Runner, case: Case, models: Sequence[Model]) -> Verdict:
    data, seen = case.data_sets()[:1], set()
    for model in models:
        seen.add(judge(runner, model, data).verdict)
        if Verdict.PASS in seen:
            return Verdict.PASS
    return Verdict.WRONG if Verdict.WRONG in seen else Verdict.REFUSED


def cell(outcomes: Counter[str]) -> str:
    return f"{outcomes['pass']} ({outcomes['wrong']} wrong)" if outcomes["wrong"] else f"{outcomes['pass']}"


def rival_cells(cases: Sequence[Case], tool: Tool, movers: Sequence[Mover], runners: Sequence[Runner]) -> list[str]:
    counts: list[Counter[str]] = [Counter() for _ in runners]
    for case in cases:
        models = list(attempts(case, tool, movers).values())
        for count, runner in zip(counts, runners, strict=True):
            count[best_verdict(runner, case, models)] += 1
    return [cell(count) for count in counts]


def our_cells(cases: Sequence[Case], onnxfit: Onnxfit) -> Iterator[str]:
    for target in TARGETS:
        results = Conversion(onnxfit, target, allow_retype=False, fix_shapes=True).run(cases, BACKENDS[target])
        yield cell(Counter(result.outcome for result in results))


def fitting(cases: Sequence[Case], onnxfit: Onnxfit) -> Iterator[str]:
    yield f"| Tool, on {len(cases)} cases | {' | '.join(TARGETS)} |\n|---|--:|--:|"
    with Runner(BACKENDS[TARGETS[0]]) as first, Runner(BACKENDS[TARGETS[1]]) as second:
        for label, (tool, movers) in ROWS.items():
            yield f"| {label} | {' | '.join(rival_cells(cases, tool, movers, (first, second)))} |"
    yield f"| onnxfit | {' | '.join(our_cells(cases, onnxfit))} |"


def shrinking(cases: Sequence[Case]) -> Iterator[str]:
    """Of the cases that a recent ONNX Runtime runs. Where a tool fails, the original counts."""
    with Runner(STAND_IN) as runner:

        def nodes(case: Case, model: Model | None) -> int | None:
            runs = model is not None and best_verdict(runner, case, [model]) == Verdict.PASS
            return len(model.graph.node) if model and runs else None

        before = {case: count for case in cases if (count := nodes(case, onnx.load(case.model)))}
        yield f"| Tool, on {len(before)} cases | Nodes |\n|---|--:|"
        for tool in (unchanged, graphsurgeon, polygraphy, onnxsim):
            after = sum(nodes(case, attempts(case, tool, ()).get("0")) or before[case] for case in before)
            yield f"| {tool.__name__} | {after:,} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.compare", description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    args = parser.parse_args()
    cases = [case for case in SUITES[args.suite]() if case.data_sets()[0].outputs]
    sys.path += [str(wheel(Path(sys.executable), *package)) for package in PACKAGES.items()]
    for module in ("onnx_graphsurgeon", "onnxruntime", "onnxsim", "polygraphy.backend.onnx"):
        __import__(module)  # Here, so that a broken installation is an error, and not that tool's failure.
    for line in fitting(cases, Onnxfit(args.onnxfit)):
        print(line, flush=True)
    if args.suite == "exports":
        print("", *shrinking(cases), sep="\n")


if __name__ == "__main__":
    main()
