"""Each message in docs/errors.md has a model that gives it, and the command beside it mends that model."""

import re
import shutil
from contextlib import ExitStack

import onnx
import pytest

from onnxfit.probe.cases import find_cases
from onnxfit.probe.runner import Refusal, Runner
from tools.harness.backends import BACKENDS, STAND_IN
from tools.harness.judge import Verdict, judge

from . import ROOT, read, succeed

ROWS = re.findall(r"^\| `(.+?)` \| .* \| `(onnxfit .+?)` \|$", read("docs/errors.md"), re.MULTILINE)
# TensorRT cannot run here, so its table stands in for it.
REAL = {"onnxjs": BACKENDS["onnxjs-cpu"], "onnxruntime-1.7": BACKENDS["onnxruntime-1.7"], "onnxruntime-1.24": STAND_IN}
IMAGE = "(float[1, 1, 4, 4] x) => (float[n, c, h, w] y)"
TWICE = "<float[0] roi = {}, float[4] scales = {1, 1, 2, 2}>"

# By a part of the message: the name of an export, or an opset and a graph.
MODELS = {
    "op: GatherND": "gathernd-movenet-tf2onnx18",
    "op: OneHot": "bert-keras-tf2onnx18",
    "op: ATen": "aten-seed-torch17",
    "op: LayerNormalization": "bert-hf-encoder-torch2",
    "op: GridSample": "net-gridsample-torch2",
    "op: NonZero": "detector-ssd-torch2",
    "plugin ScatterND": "mask-copy-torch2",
    "Plugin not found": "net-mobilenetv3-torch2",
    "Attribute not found: axes": (13, "(float[2] x) => (float[1, 2] y) <int64[1] a = {0}> { y = Unsqueeze(x, a) }"),
    "DOUBLE": (11, "(double[2] x) => (double[2] y) { y = Add(x, x) }"),
    "UINT8": (11, "(uint8[2] x) => (float[2] y) { y = Cast<to = 1>(x) }"),
    "floor nearest_mode": (
        11,
        f'{IMAGE} {TWICE} {{ y = Resize<coordinate_transformation_mode = "asymmetric">(x, roi, scales) }}',
    ),
    "asymmetric tranformation": (11, f'{IMAGE} {TWICE} {{ y = Resize<nearest_mode = "floor">(x, roi, scales) }}'),
    "Resize scales": (
        11,
        f'{IMAGE} {TWICE} {{ s = Mul(scales, scales) y = Resize<mode = "linear">(x, roi, s) }}',
    ),
    "constant 0 padding": (
        11,
        f'{IMAGE} <int64[8] p = {{0, 0, 1, 1, 0, 0, 1, 1}}> {{ y = Pad<mode = "reflect">(x, p) }}',
    ),
    "outer two dimensions": (11, f"{IMAGE} <int64[8] p = {{0, 1, 0, 0, 0, 1, 0, 0}}> {{ y = Pad(x, p) }}"),
    "failed: inputs.at(1).is_weights()": (
        11,
        f"{IMAGE} <int64[4] a = {{0, 0, 1, 1}}> {{ p = Concat<axis = 0>(a, a) y = Pad(x, p) }}",
    ),
    "Clip min": (11, "(float[2] x, float low) => (float[2] y) { y = Clip(x, low) }"),
    "input K": (11, "(float[8] x) => (float[k] y, int64[k] i) <int64[1] a = {2}> { k = Add(a, a) y, i = TopK(x, k) }"),
    "activations on INT32": (14, "(int32[2] x) => (int32[2] y) { y = Relu(x) }"),
    "operator 'Cast'": (11, "(float[2] x) => (float[2] y) { c = Cast<to = 1>(x) y = Relu(c) }"),
    "operator 'Shape'": "net-resnet-dynamo",
    "operator 'MaxPool'": "net-resnet-torch2",
    "int64 is not supported": "bert-classifier-torch16",
    "unrecognized input": "net-unet-torch2",
    "required attribute not found": (13, "(float[2] x) => (float[1, 2] y) <int64[1] a = {0}> { y = Unsqueeze(x, a) }"),
    "graph attribute": "net-squeeze-if-torch2",
    "FLOAT16": "net-fp16-torch2",
    "Unknown model file format": "bert-hf-classifier-dynamo",
    "Reshape(14)": "bert-hf-gpt2-torch2",
    "Fatal error: ATen": "aten-seed-torch17",
    "ai.onnx:ATen": "aten-seed-torch17",
    "*guarantees*": (27, "(float[2] x) => (float[2] y) { y = Relu(x) }"),
    "Unsupported model IR": (13, "(float[2] x) => (float[2] y) { y = Relu(x) }", 14),
    "(SequenceConstruct)": "aten-cols-dyn-torch17",
    "(ScatterND)": "mask-clamp-torch16",
    "(Squeeze)": "mask-add-torch17",
    "running Where": "mask-copy-dynamo",
    "GatherV2": "gathernd-unconverted-tf2onnx116",
    "input size 4": "onehot-int-tf2onnx116",
    "OneHot(11) node": "onehot-int-tf2onnx18",
    "Depth is negative": "onehot-inferred-torch113",
    "Unsupport onnx opset": (20, "(float[1, 4] x) => (float[1, 4] y) { y = Relu(x) }", 9),
    "No lowering found": (13, "(float[1, 4] x) => (float[1, 4] y) { y = Ceil(x) }"),
    "The input shape": (13, "(float[batch, 4] x) => (float[batch, 4] y) { y = Relu(x) }"),
    "KeyError: 'Layer": (
        17,
        "(float[1, 3, 2] x) => (float[1, 3, 2] y) <float[2] g = {1, 2}> { y = LayerNormalization(x, g) }",
        8,
    ),
    "data type 'int16'": (13, "(int16[1, 4] x) => (float[1, 4] y) { c = Cast<to = 1>(x) y = Relu(c) }"),
    "default CPU EP": (13, "(float[1, 4] x) => (float[1, 4] y) { y = Softsign(x) }"),
    "These Op Not Support": (18, "(float[1, 4] x) => (float[1, 4] y) { y = Mish(x) }", 8),
    "following ONNX operations": (20, "(float[1, 4] x) => (float[1, 4] y) { y = Gelu(x) }", 9),
    "parseBias": (
        13,
        "(float[1, 2] x) => (float[1, 2] y) <float[1, 2] a = {1, 2}, float b = {1}> { c = Add(a, b) y = Add(x, c) }",
    ),
    'type "Sqrt"': (13, "(float[2, 3] x) => (float[2, 3] y) { y = Sqrt(x) }"),
    'type "GatherND"': (13, "(float[2, 3] x, int64[1, 2] i) => (float[1] y) { y = GatherND(x, i) }"),
    "parseGather": (13, "(float[4, 2] x) => (float[2, 2] y) <int64[2] i = {0, 2}> { y = Gather(x, i) }"),
    "Blob ids": (13, "(int64[1, 4] ids) => (float[1, 4, 1] y) <float[2, 1] t = {1, 2}> { y = Gather(t, ids) }"),
    "kernel_size": (13, f"{IMAGE} <float[1, 1, 1, 1] w = {{2}}> {{ y = Conv(x, w) }}"),
    "input_size() == 1": (13, f"{IMAGE} <float a = {{0}}, float b = {{6}}> {{ y = Clip(x, a, b) }}"),
    "splits > 0": (
        13,
        "(float[5, 2] x) => (float[2, 2] y, float[3, 2] z) <int64[2] s = {2, 3}> { y, z = Split(x, s) }",
    ),
    "parseMatMul": (13, "(float[1, 3, 2] x) => (float[1, 1, 2] y) <float[1, 3] w = {1, 2, 3}> { y = MatMul(w, x) }"),
    "Unsupported ReduceSum": (13, "(float[2, 3] x) => (float[2, 1] y) <int64[1] a = {1}> { y = ReduceSum(x, a) }"),
    "data type: BOOL": (
        13,
        "(float[2, 3] x) => (float[2, 3] y) <bool[3] m = {1, 0, 1}, float c = {0}> { y = Where(m, x, c) }",
    ),
}


@pytest.fixture(scope="module")
def runners():
    with ExitStack() as stack:
        yield {target: stack.enter_context(Runner(backend)) for target, backend in REAL.items()}


def write_model(source, path):
    """Returns its data set, if it has one."""
    if isinstance(source, str):
        [case] = find_cases(ROOT / "models", [source]) + find_cases(ROOT / "tests/exports", [source])
        shutil.copyfile(case.model, path)
        return case.data_sets()[:1]
    opset, graph, ir_version = (*source, 7)[:3]
    onnx.save(onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}]> g {graph}'), path)
    return []


def complaint(runner, path, data):
    """What the backend says of the model, or nothing if it is content."""
    if data:
        outcome = judge(runner, onnx.load(path), data)
        return "" if outcome.verdict == Verdict.PASS else outcome.why
    try:
        runner.run(path.read_bytes())
    except Refusal as refusal:
        return str(refusal)
    return ""


def test_every_row_is_read():
    assert len(ROWS) == read("docs/errors.md").count("\n| `") == len(MODELS)


@pytest.mark.parametrize(("message", "command"), ROWS, ids=[message[:60] for message, _ in ROWS])
def test_the_command_mends_a_model_that_gives_the_message(message, command, runners, tmp_path):
    [source] = [source for part, source in MODELS.items() if part in message]
    data = write_model(source, tmp_path / "model.onnx")
    target = re.search(r"-t (\S+)", command)[1]
    succeed(f"onnxfit check model.onnx -t {target}", tmp_path, codes=(1,))
    succeed(command, tmp_path)
    if runner := runners.get(target):
        assert message in complaint(runner, tmp_path / "model.onnx", data)
        assert complaint(runner, tmp_path / f"model.{target}.onnx", data) == ""
