"""The packages, tried as their users would: outside the checkout, and without its environment."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ONNXFIT", ROOT / "build/onnxfit")).resolve().parent
MOVENET = ROOT / "models/gathernd-movenet-tf2onnx18"
IN_CI = os.environ.get("CI") == "true"


def run(*command, code=0, **how):
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    how = {"timeout": 300, "env": outside, **how}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    assert done.returncode == code, f"{done.stdout}\n{done.stderr}"
    return done


def need(program):
    if not (path := shutil.which(program)):
        (pytest.fail if IN_CI else pytest.skip)(f"{program} is not on PATH")
    return path


def convert_movenet(*program, folder, code=0, env=None):
    """Succeeds only if the result gives TensorFlow's outputs on ONNX Runtime."""
    options = ["--target", "tensorrt-7.2", "--data", MOVENET, "--require-verified", "-o", "out.onnx"]
    return run(*program, "convert", MOVENET / "model.onnx", *options, cwd=folder, code=code, env=env or {})
