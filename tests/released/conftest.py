import shutil

import numpy as np
import onnx
import pytest

from . import DATA, MODELS


@pytest.fixture
def zoo(tmp_path, monkeypatch):
    """The current folder holds the models, a manifest and a target file."""
    monkeypatch.chdir(tmp_path)
    for name, (opset, graph) in MODELS.items():
        onnx.save(onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["": {opset}]> g {graph}'), f"{name}.onnx")
    np.savez("inputs.npz", x=np.ones((2, 4), np.float32))
    for name in ("zoo.toml", "board.toml"):
        shutil.copy(DATA / name, tmp_path)
    return tmp_path
