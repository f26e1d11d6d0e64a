"""What a backend takes of a model apart from its ops: versions, types at its edges, the features under [model]."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import onnx

from onnxfit._errors import Error
from onnxfit.probe.base import Base
from onnxfit.probe.cases import stamp
from onnxfit.probe.edges import Edges
from onnxfit.probe.example import Example, completed
from onnxfit.probe.facts import type_name
from onnxfit.probe.families.words import TYPES, Fed, Probe, node
from onnxfit.probe.lab import Lab

OLDEST_OPSET, USUAL_OPSET = 7, 13
X = np.arange(-6, 6, dtype=np.float32).reshape(1, 2, 2, 3)
Y = np.maximum(X, 0)
IMAGE = "float[1, 2, 2, 3]"
EDGES = f"({IMAGE} x) => ({IMAGE} y)"
ELEMENTS = f"{{{', '.join(map(str, X.ravel()))}}}"
FUNCTION = '<domain: "local", opset_import: ["": OPSET]> F (a) => (b) { b = Relu(a) }'
# Each computes Y from X, and any further output is X.
FEATURES = {
    "dynamic_dimensions": "(float[n, 2, h, 3] x) => (float[n, 2, h, 3] y) { y = Relu(x) }",
    "unnamed_dimensions": "(float[?, 2, 2, 3] x) => (float[?, 2, 2, 3] y) { y = Relu(x) }",
    "missing_shapes": "(float[] x) => (float[] y) { y = Relu(x) }",
    "repeated_node_names": f'{EDGES} {{ ["n"] a = Relu(x) ["n"] y = Relu(a) }}',
    "omitted_inputs": f'{EDGES} <float most = {{9}}> {{ a = Clip(x, "", most) y = Relu(a) }}',
    "functions": f"{EDGES} {{ y = local.F(x) }} {FUNCTION}",
    "sequences": f"{EDGES} {{ s = SplitToSequence(x) a = ConcatFromSequence<axis = 0>(s) y = Relu(a) }}",
    "input_outputs": f"({IMAGE} x) => ({IMAGE} y, {IMAGE} x) {{ y = Relu(x) }}",
    "stored_outputs": f"({IMAGE} x) => ({IMAGE} y, {IMAGE} c) <{IMAGE} c = {ELEMENTS}> {{ y = Relu(x) }}",
    "typed_halves": f"{EDGES} <float16[1] h = {{15360}}> {{ c = Cast<to = 1>(h) a = Mul(x, c) y = Relu(a) }}",
}
UNTRIED = ("external_data", "sparse_initializers", "spelled_domain")  # A runner gets one file, as exporters write it.
CONSTANT = f"{EDGES} {{ c = Constant<value = float[1] {{1}}>() a = Mul(x, c) y = Relu(a) }}"
PLAIN_CONSTANT = f"{EDGES} {{ c = Constant<value_floats = [1.0]>() a = Mul(x, c) y = Relu(a) }}"


@dataclass
class Frame:
    opsets: range
    ir_versions: range
    lacks: list[str] = field(default_factory=list)  # Keys of [model].
    edges: Edges = field(default_factory=Edges)
    wide_integers: bool = True  # It computes int64 in 64 bits.
    wide_floats: bool = True  # And double.
    clamps_bounds: bool = True  # If not, it still takes a Slice to the greatest int64.
    constant: bool = True  # It has that op,
    plain_constant: bool = True  # and its attributes other than `value`.


def written(name: str, text: str, opset: int) -> Example:
    is_local = "local." in text
    header = f'<ir_version: 8, opset_import: ["": {opset}]>'
    model = onnx.parser.parse_model(f"{header} probe {text}".replace("OPSET", str(opset)))
    stamp(model, opset)
    if is_local:
        model.opset_import.append(onnx.helper.make_opsetid("local", 1))
        model.ir_version = max(model.ir_version, 8)
    return Example(name, model, {"x": X}, [Y, X][: len(model.graph.output)])


def nearest(opsets: range, wanted: int) -> int:
    return min(opsets, key=lambda opset: abs(opset - wanted))


def runs_of(numbers: Iterable[int]) -> list[range]:
    """Rising numbers, as ranges without gaps."""
    runs: list[range] = []
    for number in numbers:
        follows = runs and runs[-1].stop == number
        runs.append(range(runs.pop().start if follows else number, number + 1))
    return runs


def run_around(start: int, candidates: range, holds: Callable[[int], bool]) -> range:
    """The longest run of candidates for which it holds. Of equals, the nearest to `start`."""
    runs = runs_of(filter(holds, candidates))
    return max(runs, key=lambda run: (len(run), -abs(run.start - start)), default=range(0))


class FrameSurvey:
    def __init__(self, lab: Lab, base: Base) -> None:
        self.lab, self.base = lab, base
        self.reasons: list[str] = []

    def passes(self, example: Example) -> bool:
        trial = self.lab.examine(example)
        self.reasons.append(trial.why)
        return trial.passed

    def any_passes(self, probes: Iterable[Probe]) -> bool:
        examples = (completed(probe.name, probe.model, probe.inputs, self.lab.runtime) for probe in probes)
        return any(example and self.passes(example) for example in examples)

    def versions(self) -> Frame:
        def plainest(opset: int, ir_version: int = 0) -> Example:
            example = written(f"opset-{opset}", f"{EDGES} {{ y = Relu(x) }}", opset)
            example.model.ir_version = ir_version or example.model.ir_version
            return example

        def takes(example: Example) -> bool:
            return bool(self.base.accepted([example])) and self.passes(example)

        candidates = range(OLDEST_OPSET, onnx.defs.onnx_opset_version() + 1)
        if not (opsets := run_around(USUAL_OPSET, candidates, lambda opset: takes(plainest(opset)))):
            reason = next(filter(None, self.reasons[len(self.reasons) // 3 :]), "the extended target refuses it")
            self.lab.journal.forget()  # Most likely the backend is not set up, and will be by the next run.
            raise Error(f"The backend takes a lone Relu at no opset: {reason}")
        usual = nearest(opsets, USUAL_OPSET)
        return Frame(opsets, run_around(7, range(3, onnx.IR_VERSION + 1), lambda ir: takes(plainest(usual, ir))))

    def run(self) -> Frame:
        frame = self.versions()
        opset = nearest(frame.opsets, USUAL_OPSET)
        frame.lacks = [key for key, text in FEATURES.items() if not self.passes(written(key, text, opset))]
        frame.lacks += UNTRIED
        for dtype in TYPES:
            x, code = Fed((1, 2, 2, 3), dtype, low=1), onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            real = Fed(x.shape, low=1)
            both = [node("Transpose", opset, x, perm=[0, 1, 3, 2]), node("Add", opset, x, x), node("Not", opset, x)]
            if not self.any_passes([*both, node("Cast", opset, x, to=1)]):
                frame.edges.not_input.append(type_name(dtype))
            makers = [node("Cast", opset, real, to=code), *[node("Less", opset, real, real)] * (dtype == "bool")]
            if not self.any_passes([*both, *makers]):
                frame.edges.not_output.append(type_name(dtype))
        frame.edges.scalar_inputs = self.any_passes([node("Add", opset, Fed(X.shape), Fed(()))])
        frame.edges.empty_inputs = self.any_passes([node("Concat", opset, Fed((2, 3)), Fed((2, 0)), axis=1)])
        wide = Fed((2, 3), "int64", 2**40, 2**41)
        frame.wide_integers = not self.lab.backend.backend.builds_only and self.any_passes(
            [node("Add", opset, wide, wide)]
        )
        huge = Fed((2, 3), "float64", 1e100, 2e100)
        frame.wide_floats = self.any_passes([node("Add", opset, huge, huge)])
        frame.clamps_bounds = self.any_passes([node("Slice", opset, Fed(X.shape), [1], [2**63 - 1], [3])])
        frame.constant = self.passes(written("constant", CONSTANT, opset))
        frame.plain_constant = opset < 12 or self.passes(written("plain-constant", PLAIN_CONSTANT, opset))
        return frame
