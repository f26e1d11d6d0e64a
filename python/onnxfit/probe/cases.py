"""A case is a folder with model.onnx and test_data_set_N/{input,output}_I.pb, as in ONNX's conformance suite."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import onnx
from onnx import numpy_helper

from onnxfit.probe.runner import Array, Feed


@dataclass(frozen=True)
class DataSet:
    inputs: Feed
    outputs: list[Array]


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    stored = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in stored]


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from all_nodes(attribute.g)


def standard_opset(model: onnx.ModelProto) -> int:
    return int(next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")))


def stamp(model: onnx.ModelProto, opset: int) -> None:
    model.ClearField("opset_import")
    model.opset_import.append(onnx.helper.make_opsetid("", opset))
    model.ir_version = max(4, onnx.helper.find_min_ir_version_for(list(model.opset_import), ignore_unknown=True))


def is_valid(model: onnx.ModelProto) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def read_tensors(folder: Path, prefix: str) -> list[Array]:
    count = len(list(folder.glob(f"{prefix}_*.pb")))
    return [numpy_helper.to_array(onnx.load_tensor(str(folder / f"{prefix}_{i}.pb"))) for i in range(count)]


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def data_sets(self) -> list[DataSet]:
        names = [value.name for value in fed_inputs(onnx.load(self.model, load_external_data=False).graph)]
        return [
            DataSet(dict(zip(names, read_tensors(folder, "input"), strict=False)), read_tensors(folder, "output"))
            for folder in sorted(self.folder.glob("test_data_set_*"))
        ]

    @cached_property
    def loaded(self) -> tuple[onnx.ModelProto, list[DataSet]]:
        """Read once, for those who run a case on many backends and leave it as it is."""
        return onnx.load(self.model), self.data_sets()

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.model.read_bytes())
        for path in sorted(self.folder.glob("test_data_set_*/*.pb")):
            digest.update(path.read_bytes())
        return digest.hexdigest()[:24]


def write_case(folder: Path, model: onnx.ModelProto, data: DataSet) -> None:
    tensors = folder / "test_data_set_0"
    tensors.mkdir(parents=True, exist_ok=True)
    for i, value in enumerate(fed_inputs(model.graph)):
        onnx.save_tensor(numpy_helper.from_array(data.inputs[value.name], value.name), str(tensors / f"input_{i}.pb"))
    for i, array in enumerate(data.outputs):
        onnx.save_tensor(numpy_helper.from_array(array), str(tensors / f"output_{i}.pb"))
    onnx.save(model, folder / "model.onnx")


def find_cases(folder: Path, only: Sequence[str] = ()) -> list[Case]:
    """The cases in the folder, or the folder itself if it is one, whose names match any of the patterns."""
    cases = [Case(model.parent) for model in sorted([*folder.glob("model.onnx"), *folder.glob("*/model.onnx")])]
    return [case for case in cases if any(fnmatchcase(case.name, pattern) for pattern in only or ["*"])]
