import os
from pathlib import Path

import pytest

from tools.harness.onnxfit import Onnxfit


@pytest.fixture(scope="session")
def onnxfit():
    return Onnxfit(Path(os.environ.get("ONNXFIT", "build/onnxfit")))
