"""ONNX's own conformance cases, from the installed `onnx` package."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import TensorProto

from onnxfit.probe.cases import Case, find_cases

DATA = Path(onnx.__file__).parent / "backend/test/data"
ORDINARY = {
    TensorProto.DataType.Value(name.upper())
    for name in "float16 float double bool int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()  # noqa: SIM905
}
RANDOM = ("test_bernoulli", "test_training_dropout")
# The inputs that exporters write as constants.
PARAMETERS = {
    *("axes", "axis", "shape", "new_shape", "pads", "constant_value", "starts", "ends", "steps", "split", "repeats"),
    *("K", "k", "depth", "scales", "sizes", "roi", "size", "min", "max", "ratio", "output_shape", "image_shape"),
    *("block_shape", "dft_length", "frame_step", "frame_length", "max_output_boxes_per_class", "iou_threshold"),
    "score_threshold",
}
PARAMETERS_OF = {"OneHot": {"values"}}


def is_ordinary(model: onnx.ModelProto) -> bool:
    types = {value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.output)}
    return types <= ORDINARY and all(node.domain in ("", "ai.onnx") for node in model.graph.node)


def node_cases() -> Iterator[tuple[Case, onnx.ModelProto]]:
    """The deterministic ones of the standard domain, with ordinary tensors in and out."""
    for case in find_cases(DATA / "node"):
        if not case.name.startswith(RANDOM) and is_ordinary(model := onnx.load(case.model)):
            yield case, model
