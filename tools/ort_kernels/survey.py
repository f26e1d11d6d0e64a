"""Asks one build of ONNX Runtime what it can load."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass

import onnx

from onnxfit.probe.runner import Backend, Refusal, Runner
from tools.harness.install import CACHE
from tools.ort_kernels.nodes import LOWEST_OPSET, OpVersion, Types

# It has found the kernel by then, and only this machine is at fault.
HARMLESS = "Failed to construct locale"
# This release also loads an opset that ONNX had not finished by then.
LAST_FINISHED_OPSET = {"1.7.2": 13}


@dataclass
class Survey:
    opset: int
    ir_version: int
    ml_opset: int
    accepted: dict[str, list[Types]]  # By "OP OPSET", for each op version up to `opset`.


def refusal(runner: Runner, model: bytes) -> str | None:
    try:
        runner.run(model)
    except Refusal as error:
        return None if HARMLESS in str(error) else str(error)
    return None


def stamp_loads(runner: Runner, ir_version: int = 7, opset: int = 13, ml_opset: int = 1) -> bool:
    header = f'<ir_version: {ir_version}, opset_import: ["": {opset}, "ai.onnx.ml": {ml_opset}]>'
    model = onnx.parser.parse_model(header + "stamp (float x) => (float y) { y = Neg(x) }")
    return refusal(runner, model.SerializeToString()) is None


def highest(loads: Callable[[int], bool], newest: int) -> int:
    return next(version for version in range(newest, 0, -1) if loads(version))


def accepted_types(runner: Runner, version: OpVersion, ir_version: int) -> list[Types]:
    refusals = {types: refusal(runner, version.model(types, ir_version)) for types in version.combinations()}
    accepted = [types for types, why in refusals.items() if why is None]
    if not accepted and not any("Could not find an implementation" in why for why in refusals.values() if why):
        # The probe may be at fault, and not the backend.
        print(
            f"{runner.backend.target} {version.name}-{version.opset}: {next(iter(refusals.values()))}", file=sys.stderr
        )
    return accepted


def ask(backend: Backend, versions: list[OpVersion]) -> Survey:
    with Runner(backend) as runner:
        newest = LAST_FINISHED_OPSET.get(backend.version, onnx.defs.onnx_opset_version())
        opset = highest(lambda n: stamp_loads(runner, opset=n), newest)
        ir_version = highest(lambda n: stamp_loads(runner, ir_version=n), onnx.IR_VERSION)
        ml_opset = highest(lambda n: stamp_loads(runner, ml_opset=n), onnx.defs.onnx_ml_opset_version())
        accepted = {
            f"{version.name} {version.opset}": accepted_types(runner, version, ir_version)
            for version in versions
            if LOWEST_OPSET <= version.opset <= opset and not version.schema.deprecated
        }
    return Survey(opset, ir_version, ml_opset, accepted)


def survey(backend: Backend, versions: list[OpVersion], fresh: bool) -> Survey:
    """What the backend answers, which is kept on disk."""
    path = CACHE / "surveys" / f"{backend.target}-{backend.version}-onnx-{onnx.__version__}.json"
    if fresh or not path.exists():
        text = json.dumps(asdict(ask(backend, versions)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    found = Survey(**json.loads(path.read_text()))
    found.accepted = {key: [tuple(types) for types in rows] for key, rows in found.accepted.items()}
    return found
