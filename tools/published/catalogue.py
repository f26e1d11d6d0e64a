"""The models of models.tsv, and the environment that fetches and quantizes them."""

import csv
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.harness.install import CACHE, execute, once

PACKAGES = ("onnx==1.22.0", "onnxruntime==1.32.0", "onnx-ir", "sympy", "huggingface_hub")


@dataclass(frozen=True)
class Published:
    name: str
    source: str  # pypi:PACKAGE==VERSION, hub:REPOSITORY, or quantize:HOW.
    file: str  # In the package or the repository. For a quantized model, the name of the float one.
    inputs: str  # SHAPE:FILL for each. FILL is `normal`, `unit` (0 to 1), `<N` (integers) or `=A,B` (these, repeated).
    tolerance: str  # Of each output's error, as a vector.
    options: str  # For onnxfit.

    @property
    def folder(self) -> Path:
        return CACHE / f"published-{self.name}"


ROWS = csv.DictReader(Path(__file__).with_name("models.tsv").read_text().splitlines(), delimiter="\t", restval="")
MODELS = {row["name"]: Published(**row) for row in ROWS}


def python_with_quantizer() -> Path:
    def make(folder: Path) -> None:
        execute(sys.executable, "-m", "venv", folder)
        execute(folder / "bin/python", "-m", "pip", "install", "--no-compile", "--only-binary", ":all:", *PACKAGES)

    return once("+".join(PACKAGES).replace("==", "-"), make) / "bin/python"
