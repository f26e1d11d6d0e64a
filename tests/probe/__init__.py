"""onnxfit.probe, on backends whose faults we planted."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ONNXFIT", ROOT / "build/onnxfit")).resolve()
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "python")}


def command_line(*arguments):
    return [sys.executable, "-m", "onnxfit.probe", "--onnxfit", str(PROGRAM), *map(str, arguments)]


def probe(*arguments, code=0, cwd=None):
    done = subprocess.run(
        command_line(*arguments), capture_output=True, text=True, env=ENVIRONMENT, cwd=cwd, timeout=900
    )
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def save(path, graph, opset=13):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["": {opset}]> g {graph}'), path)
    return path


def check(target, graph, opset=13):
    """The report on a model, given in ONNX's text syntax."""
    model = save(target.with_suffix(".onnx"), graph, opset)
    done = subprocess.run([PROGRAM, "check", model, "-t", target, "--format", "json"], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["models"][0]
