"""The models of one node that a survey chooses from. Each has its weights and parameters stored, as exporters do."""

import hashlib
import os
import pickle
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import onnx

from onnxfit.probe.conformance import PARAMETERS, PARAMETERS_OF, node_cases
from onnxfit.probe.example import Example, completed, with_stored
from onnxfit.probe.families import arithmetic, attributes, indexing, usual, values, windows
from onnxfit.probe.runner import Runner

# All their inputs but the first are weights.
LAYERS = {
    *("BatchNormalization", "Conv", "ConvInteger", "ConvTranspose", "DequantizeLinear", "Gemm", "GroupNormalization"),
    *("GRU", "InstanceNormalization", "LayerNormalization", "LSTM", "PRelu", "QLinearConv", "QLinearMatMul"),
    *("QuantizeLinear", "RMSNormalization", "RNN"),
}
Pool = dict[str, list[Example]]  # By op.


def originals(runtime: Runner) -> Iterator[Example]:
    for family in (usual, arithmetic, indexing, windows, attributes, values):
        for probe in family.probes():
            # Where there is a plainer spelling, the expected outputs come from that.
            example = completed(probe.name, probe.equivalent or probe.model, probe.inputs, runtime)
            if example:
                example.node.CopyFrom(probe.model.graph.node[0])
                yield example
    for case, model in node_cases():
        if len(model.graph.node) == 1:
            data = case.data_sets()[0]
            yield Example(case.name, model, data.inputs, data.outputs)


def forms(example: Example) -> Iterator[Example | None]:
    """The usual one, and if it has several operands that are fed, those with the last or the first of them stored."""
    node = example.node
    roles = [formal.name for formal in onnx.defs.get_schema(node.op_type, example.opset).inputs]
    parameters = PARAMETERS | PARAMETERS_OF.get(node.op_type, set())
    stored = [*example.stored, *(x for x, role in zip(node.input[1:], roles[1:], strict=False) if role in parameters)]
    stored += node.input[1:] if node.op_type in LAYERS else []
    yield with_stored(example, stored)
    if len(fed := [name for name in example.inputs if name not in stored]) > 1:
        yield with_stored(example, [*stored, fed[-1]])
        yield with_stored(example, [*stored, fed[0]])


def make_pool(runtime: Runner) -> Pool:
    pool: Pool = defaultdict(list)
    for example in originals(runtime):
        pool[example.node.op_type] += filter(None, forms(example))
    return {op: examples for op, examples in sorted(pool.items()) if examples}


def cached_pool(runtime: Runner) -> Pool:
    """It takes a minute to make, and is the same for every backend."""
    here = Path(__file__).parent
    sources = [
        *sorted(here.glob("families/*.py")),
        *(here / f"{name}.py" for name in ("conformance", "example", "pool")),
    ]
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("ONNXFIT_CACHE") or caches / "onnxfit") / f"probes-{onnx.__version__}-{version}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (unfinished := path.with_suffix(f".{os.getpid()}")).write_bytes(pickle.dumps(make_pool(runtime)))
        unfinished.replace(path)
    pool: Pool = pickle.loads(path.read_bytes())
    return pool
