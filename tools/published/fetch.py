"""Fetches the named models, and records ONNX Runtime's outputs. Runs in the environment of the quantizer."""

import shutil
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnxruntime import quantization as q
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from onnxfit.probe.cases import DataSet, write_case
from onnxfit.probe.runner import Array, Feed
from tools.harness.install import execute, once
from tools.published.catalogue import MODELS, Published

SYMMETRIC = {"ActivationSymmetric": True, "WeightSymmetric": True}
OPERATORS = {"quant_format": q.QuantFormat.QOperator}
STATIC: dict[str, dict[str, Any]] = {
    "qdq": {},
    "qdq-symmetric": {"per_channel": True, "op_types_to_quantize": ["Conv"], "extra_options": SYMMETRIC},
    "qoperator": OPERATORS | {"activation_type": q.QuantType.QUInt8},
    "qoperator-symmetric": OPERATORS | {"op_types_to_quantize": ["Conv"], "extra_options": SYMMETRIC},
}


class Calibration(q.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def feed_for(model: Path, inputs: str) -> Feed:
    graph, random = onnx.load(model).graph, np.random.default_rng(0)
    stored = {tensor.name for tensor in graph.initializer}
    feed = {}
    for value, text in zip((v for v in graph.input if v.name not in stored), inputs.split(), strict=True):
        sizes, fill = text.split(":")
        shape = [int(size) for size in sizes.split("x") if size]
        array: Array
        if fill[0] == "=":
            array = np.resize([float(number) for number in fill[1:].split(",")], shape)
        elif fill[0] == "<":
            array = random.integers(1, int(fill[1:]), shape)
        else:
            array = random.random(shape) if fill == "unit" else random.standard_normal(shape)
        feed[value.name] = np.asarray(array, onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))
    return feed


def quantize(how: str, source: Path, model: Path, inputs: str) -> None:
    if how == "dynamic":
        q.quantize_dynamic(source, model, weight_type=q.QuantType.QUInt8)
    elif how == "4-bit":
        quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
        quantizer.process()
        quantizer.model.save_model_to_file(str(model))
    else:
        floats = onnx.load(source)
        if floats.opset_import[0].version < 13:  # Scales for each channel need that.
            floats = onnx.version_converter.convert_version(floats, 13)
        q.quantize_static(floats, model, Calibration([feed_for(source, inputs)]), **STATIC[how])


def download(model: Published, to: Path) -> None:
    kind, _, name = model.source.partition(":")
    if kind == "hub":
        shutil.copy(hf_hub_download(name, model.file), to)
    elif kind == "quantize":
        quantize(name, fetched(MODELS[model.file]) / "model.onnx", to, model.inputs)
    else:
        with tempfile.TemporaryDirectory() as folder:
            execute(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "-d", folder, name)
            to.write_bytes(zipfile.ZipFile(next(Path(folder).glob("*.whl"))).read(model.file))


def record(model: Published, folder: Path) -> None:
    folder.mkdir()
    download(model, path := folder / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", "1")  # Or uint8 times int8 may saturate.
    feed = feed_for(path, model.inputs)
    write_case(folder, onnx.load(path), DataSet(feed, onnxruntime.InferenceSession(path, options).run(None, feed)))


def fetched(model: Published) -> Path:
    return once(model.folder.name, partial(record, model))


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        fetched(MODELS[wanted])
