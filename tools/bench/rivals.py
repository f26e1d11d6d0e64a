"""The tools that onnxfit is measured beside."""

import sys
from pathlib import Path

from tools.bench.process import Task
from tools.harness.install import execute, once

VERSIONS = {"onnx-graphsurgeon": "0.6.1", "onnxslim": "0.1.98", "onnxsim": "0.8.1"}
SURGERY = """
import sys, onnx, onnx_graphsurgeon as gs
onnx.save(gs.export_onnx(gs.import_onnx(onnx.load(sys.argv[1])).toposort()), "out.onnx")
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


def simplifiers(model: Path) -> list[Task]:
    return [
        Task(f"{name} {VERSIONS[name]}", [python_with_rivals(), "-m", name, model, "out.onnx"], rounds=1)
        for name in ("onnxslim", "onnxsim")
    ]


def copy(*files: Path) -> Task:
    """onnxfit syncs what it writes, so this does too."""
    return Task("`cp --reflink=never`, then `sync`", ["sh", "-c", 'cp --reflink=never "$@" . && sync ./*', "-", *files])


def one_session(model: Path) -> Task:
    return Task("one ONNX Runtime session and run, in Python", [sys.executable, "-c", ONE_SESSION, model], rounds=1)
