import os
from pathlib import Path

import pytest

from onnxfit.probe.program import Onnxfit


@pytest.fixture(scope="session")
def onnxfit():
    return Onnxfit(Path(os.environ.get("ONNXFIT", "build/onnxfit")))
