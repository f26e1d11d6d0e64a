"""The tools that onnxfit is measured beside."""

import sys
from pathlib import Path

from tools.bench.process import Task
from tools.full_size.catalogue import python_with_pytorch
from tools.harness.install import execute, once

VERSIONS = {"onnx-graphsurgeon": "0.6.1", "onnxslim": "0.1.98", "onnxsim": "0.8.1"}
SURGERY = """
import sys, onnx, onnx_graphsurgeon as gs
onnx.save(gs.export_onnx(gs.import_onnx(onnx.load(sys.argv[1])).toposort()), "out.onnx")
"""
# ModelOpt imports PyTorch. Its extra `onnx` would bring CUDA, so what AutoCast needs of that is named here.
HALVERS = (
    "nvidia-modelopt==0.47.0", "onnxconverter-common==1.16.0",
    "onnx==1.22.0", "onnxruntime", "onnx-graphsurgeon", "onnxscript", "onnxslim", "polygraphy", "lief",
)  # fmt: skip
CONVERTER_COMMON = """
import sys, onnx
from onnxconverter_common.float16 import convert_float_to_float16
onnx.save(convert_float_to_float16(onnx.load(sys.argv[1]), keep_io_types=True), sys.argv[3])
"""
AUTOCAST = """
import sys, pathlib, numpy, onnx
from modelopt.onnx.autocast import convert_to_mixed_precision
tensors = [onnx.load_tensor(path) for path in pathlib.Path(sys.argv[2]).glob("input_*.pb")]
numpy.savez("data.npz", **{tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors})
onnx.save(convert_to_mixed_precision(sys.argv[1], keep_io_types=True, calibration_data="data.npz"), sys.argv[3])
"""
ONE_SESSION = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
types = {"tensor(float)": numpy.float32, "tensor(int64)": numpy.int64}
session.run(None, {each.name: numpy.zeros(each.shape, types[each.type]) for each in session.get_inputs()})
"""


def python_with_rivals() -> Path:
    """They share this environment's onnx and ONNX Runtime."""
    packages = [f"{name}=={version}" for name, version in VERSIONS.items()]

    def make(folder: Path) -> None:
        execute(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder)
        execute(folder / "bin/python", "-m", "pip", "install", "--only-binary", ":all:", *packages)

    return once("+".join(packages).replace("==", "-"), make) / "bin/python"


def graphsurgeon(model: Path) -> Task:
    label = f"onnx-graphsurgeon {VERSIONS['onnx-graphsurgeon']}: load, sort and save"
    return Task(label, [python_with_rivals(), "-c", SURGERY, model], rounds=3)


def simplifiers(model: Path, output: Path = Path("out.onnx")) -> list[Task]:
    return [
        Task(f"{name} {VERSIONS[name]}", [python_with_rivals(), "-m", name, model, output], rounds=1)
        for name in ("onnxslim", "onnxsim")
    ]


def halvers(model: Path, data: Path, output: Path) -> list[Task]:
    scripts = {"onnxconverter-common 1.16": CONVERTER_COMMON, "ModelOpt 0.47 AutoCast": AUTOCAST}
    python = python_with_pytorch(HALVERS)
    return [Task(label, [python, "-c", script, model, data, output]) for label, script in scripts.items()]


def copy(*files: Path) -> Task:
    """onnxfit syncs what it writes, so this does too."""
    return Task("`cp --reflink=never`, then `sync`", ["sh", "-c", 'cp --reflink=never "$@" . && sync ./*', "-", *files])


def one_session(model: Path) -> Task:
    return Task("one ONNX Runtime session and run, in Python", [sys.executable, "-c", ONE_SESSION, model], rounds=1)
