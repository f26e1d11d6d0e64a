"""What version 0.1.0 gave its users. Later versions may add to it, and take nothing away.

That version wrote the files in data/, apart from zoo.toml and board.toml, which it read. They are never written anew.
"""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(__file__).with_name("data")
PROGRAM = Path(os.environ.get("ONNXFIT", ROOT / "build/onnxfit")).resolve()

WEIGHTS = ", ".join(str(i % 7 - 3) for i in range(32 * 32))
MODELS = {
    "fits": (11, "(float[batch, 4] x) => (float[batch, 4] y) { h = Relu(x) y = Neg(h) }"),
    "other": (11, "(float[batch, 4] x) => (float[batch, 4] y) { y = Abs(x) }"),
    "fixable": (14, "(float[batch, 4] x) => (float[batch, 4] y) { y = HardSwish(x) }"),
    "blocked": (
        11,
        f"(float[4, 32] x) => (int64[2, n] y) <float[32, 32] w = {{{WEIGHTS}}}> {{ h = MatMul(x, w) y = NonZero(h) }}",
    ),
}


def run(line, code=0):
    done = subprocess.run([PROGRAM, *line.split()], capture_output=True, text=True, timeout=120)
    assert done.returncode == code, f"{line}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def stored(name):
    return json.loads((DATA / name).read_text())


def lost(old, new, path=""):
    """Where `new` lacks something of `old`, or has another value."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in lost(old[key], new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for pair in zip(old, new, strict=True) for place in lost(*pair, f"{path}[]")]
    return [] if old == new else [path]
