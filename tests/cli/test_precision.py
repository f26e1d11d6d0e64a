"""--precision and --fp16. The results run on onnx.reference, which rounds after every node, as a GPU does."""

import shlex

import numpy as np
import onnx
import pytest
from cases import codes, step
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

WIDTH = 64
LAYERS = f"""(float[batch, {WIDTH}] x) => (float[batch, {WIDTH}] y) {{
  [first] a = MatMul(x, w)
  [relu] b = Relu(a)
  [second] y = MatMul(b, v)
}}"""
# On inputs of about 300, the squares pass 65504.
SQUARES = f"""(float[batch, {WIDTH}] x) => (float[batch, {WIDTH}] y) {{
  [first] a = MatMul(x, w)
  [square] squares = Mul(a, a)
  [mean] variance = ReduceSum(squares)
  [root] deviation = Sqrt(variance)
  [scale] b = Div(a, deviation)
  [second] y = MatMul(b, v)
}}"""
MASKED = f"""(float[batch, {WIDTH}] x) => (float[batch, {WIDTH}] y) <float zero = {{0}}, float hidden = {{-3.4e38}}> {{
  a = MatMul(x, w)
  shown = Greater(x, zero)
  mask = Where(shown, zero, hidden)
  scores = Add(a, mask)
  b = Softmax(scores)
  y = MatMul(b, v)
}}"""
# Past 2048, float16 no longer holds every integer.
POSITIONS = f"""(float[batch, {WIDTH}] x, int64[batch, 1] at) => (float[batch, {WIDTH}] y) {{
  [place] place = Cast<to = 1>(at)
  [wave] wave = Sin(place)
  a = MatMul(x, w)
  b = Add(a, wave)
  y = MatMul(b, v)
}}"""


def add_weights(model):
    random = np.random.default_rng(0)
    for name in "wv":
        weights = random.normal(0, WIDTH**-0.5, (WIDTH, WIDTH)).astype("f")
        model.graph.initializer.append(numpy_helper.from_array(weights, name))


def rows(seed, scale=1):
    return np.random.default_rng(seed).normal(0, scale, (4, WIDTH)).astype("f")


def run(onnxfit, command, graph, *options, target="tensorrt-10.3", code=0, **data):
    if data:
        np.savez(onnxfit.folder / "data.npz", **data)
        options += ("--data", "data.npz")
    if command == "convert":
        options += ("-o", "out.onnx")
    return onnxfit.entry(command, onnxfit.model(graph, opset=13, edit=add_weights), "-t", target, *options, code=code)


def load(onnxfit, name="out.onnx"):
    return onnx.load_from_string(onnxfit.read(name))


def error(onnxfit, **feed):
    [expected], [got] = (ReferenceEvaluator(load(onnxfit, name)).run(None, feed) for name in ("model.onnx", "out.onnx"))
    assert got.dtype == np.float32
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def kept(entry):
    return {node["node"]: node["code"] for node in entry["precision"]["in_float32"]}


@pytest.mark.parametrize(
    ("options", "name", "most"),
    [(["--fp16"], "float16", 0.002), (["--precision", "BF16", "--rtol", "0.02"], "bfloat16", 0.02)],
)
def test_weights_and_work_are_in_half_and_the_interface_stays(onnxfit, options, name, most):
    entry = run(onnxfit, "convert", LAYERS, *options, x=rows(1))
    assert entry["precision"]["type"] == name and entry["precision"]["work"] == 1 and not kept(entry)
    assert entry["verification"]["status"] == "passed" and not entry["warnings"] and not entry["interface_changes"]
    model = load(onnxfit)
    onnx.checker.check_model(model, full_check=True)
    assert {weights.data_type for weights in model.graph.initializer} == {TensorProto.DataType.Value(name.upper())}
    assert [node.op_type for node in model.graph.node] == ["Cast", "MatMul", "Relu", "MatMul", "Cast"]
    assert 0 < error(onnxfit, x=rows(2)) < most


def test_a_cast_to_float_does_not_become_one_from_half_to_half(onnxfit):
    graph = LAYERS.replace("[relu] b = Relu(a)", "same = Cast<to = 1>(a) b = Relu(same)")
    run(onnxfit, "convert", graph, "--fp16", target="onnxruntime-1.26", x=rows(1))
    assert [node.op_type for node in load(onnxfit).graph.node] == ["Cast", "MatMul", "Relu", "MatMul", "Cast"]


@pytest.mark.parametrize(("ir_version", "changes"), [(3, []), (7, ["initializers-frozen"])])
def test_weights_that_are_listed_as_inputs_leave_that_list(onnxfit, ir_version, changes):
    def edit(model):
        add_weights(model)
        model.ir_version = ir_version

    graph = LAYERS.replace("] x)", f"] x, float[{WIDTH}, {WIDTH}] w, float[{WIDTH}, {WIDTH}] v)")
    options = ("-t", "tensorrt-10.3", "--fp16", "-o", "out.onnx")
    entry = onnxfit.entry("convert", onnxfit.model(graph, opset=9, edit=edit), *options)
    assert codes(entry["interface_changes"]) == changes and [x.name for x in load(onnxfit).graph.input] == ["x"]
    assert error(onnxfit, x=rows(2)) < 0.002


def test_what_overflows_stays_in_float32(onnxfit):
    entry = run(onnxfit, "convert", SQUARES, "--fp16", x=rows(1, 300))
    assert kept(entry)["square"] == kept(entry)["mean"] == "overflow" and not {"first", "second"} & set(kept(entry))
    assert error(onnxfit, x=rows(2, 300)) < 0.01


def test_what_vanishes_stays_in_float32(onnxfit):
    assert kept(run(onnxfit, "convert", SQUARES, "--fp16", x=rows(1, 1e-3)))["square"] == "vanishes"
    assert error(onnxfit, x=rows(2, 1e-3)) < 0.01


def test_positions_stay_in_float32_although_those_of_the_data_are_small(onnxfit):
    entry = run(onnxfit, "convert", POSITIONS, "--fp16", x=rows(1), at=np.arange(4)[:, None])
    assert kept(entry)["place"] == kept(entry)["wave"] == "indices"
    assert error(onnxfit, x=rows(2), at=np.arange(4097, 4101)[:, None]) < 0.01


def test_a_mask_is_clamped_as_an_assumption_unless_that_is_barred(onnxfit):
    assert codes(run(onnxfit, "convert", MASKED, "--fp16", x=rows(1))["assumptions"]) == ["mask-clamped"]
    assert error(onnxfit, x=rows(2)) < 0.01
    entry = run(onnxfit, "convert", MASKED, "--fp16", "--exact", x=rows(1))
    assert not entry["assumptions"] and "overflow" in kept(entry).values()
    assert error(onnxfit, x=rows(2)) < 0.01


def test_a_tolerance_that_half_cannot_meet_keeps_float32_and_says_so(onnxfit):
    entry = run(onnxfit, "convert", LAYERS, "--fp16", "--rtol", "1e-6", x=rows(1))
    assert kept(entry)["first"] == kept(entry)["second"] == "accuracy"
    assert codes(entry["warnings"]) == ["mostly-float32"] and error(onnxfit, x=rows(2)) < 1e-6


def test_generated_inputs_are_called_weak_evidence(onnxfit):
    assert codes(run(onnxfit, "convert", LAYERS, "--fp16")["warnings"]) == ["generated-samples"]
    entry = run(onnxfit, "convert", LAYERS, "--fp16", "--fail-on", "generated-samples", code=1)
    assert entry["failed_on"] == ["generated-samples"]


def test_data_is_measured_on_without_verification_too(onnxfit):
    entry = run(onnxfit, "convert", SQUARES, "--fp16", "--no-verify", x=rows(1, 300))
    assert kept(entry)["square"] == "overflow" and entry["verification"]["status"] == "skipped"


def test_verify_sees_an_overflow_that_onnx_runtime_would_hide(onnxfit):
    run(onnxfit, "convert", SQUARES, "--fp16", x=rows(1))
    onnxfit("verify", "model.onnx", "out.onnx", "--data", "data.npz", "--require-verified")
    np.savez(onnxfit.folder / "large.npz", x=rows(2, 300))
    onnxfit("verify", "model.onnx", "out.onnx", "--data", "large.npz", code=3)


def test_check_names_the_tensors_that_overflow_and_the_command_for_them(onnxfit):
    entry = run(onnxfit, "check", SQUARES, "--fp16", x=rows(1, 300))
    assert [note["tensor"] for note in entry["warnings"] if note["code"] == "half-overflow"] == ["squares", "variance"]
    onnxfit.paste(step(entry, "precision")["command"] + " -o out.onnx")
    assert error(onnxfit, x=rows(2, 300)) < 0.01


@pytest.mark.parametrize(
    ("option", "largest", "warnings"),
    [
        ("float16", 1e4, []),
        ("float16", 3e4, ["near-half-overflow"]),
        ("float16", 7e4, ["half-overflow"]),
        ("bfloat16", 7e4, []),
    ],
)
def test_check_leaves_a_fourth_of_the_range_as_room(onnxfit, option, largest, warnings):
    graph = "(float[2] x) => (bool[2] y) { y = IsNaN(x) }"
    entry = run(onnxfit, "check", graph, "--precision", option, x=np.array([1, -largest], "f"))
    assert codes(entry["warnings"]) == warnings
    assert ("no-half-overflow" in codes(entry["notes"])) == (not warnings)


def test_a_model_that_cannot_run_is_not_measured(onnxfit):
    graph = "(float[2] x) => (float[2] y) { y = MyPlugin(x) }"
    options = ("-t", "tensorrt-10.3", "--fp16", "--allow-op", "MyPlugin")
    assert "not-measured" in codes(onnxfit.entry("check", onnxfit.model(graph), *options)["warnings"])
    assert "has to run the model" in onnxfit.entry("convert", "model.onnx", *options, code=2)["error"]
    assert onnxfit.files() == ["model.onnx"]


@pytest.mark.parametrize(
    ("target", "line", "warns"),
    [
        ("tensorrt-8.2", "trtexec --workspace=1024 --fp16", True),
        ("tensorrt-8.6", "trtexec --fp16 --precisionConstraints=obey --layerPrecisions=square:fp32,mean:fp32", True),
        ("tensorrt-10.3", "trtexec --stronglyTyped", False),
        ("tensorrt-11.0", "trtexec", False),
        ("tensorrt-rtx", "tensorrt_rtx", False),
    ],
)
def test_the_engine_line_makes_the_release_obey_or_says_that_it_cannot(onnxfit, target, line, warns):
    found = step(run(onnxfit, "convert", SQUARES, "--fp16", target=target, x=rows(1, 300)), "trtexec")
    words = " ".join(word for word in shlex.split(found["command"]) if "=out." not in word and "Shapes=" not in word)
    assert words.removesuffix(",root:fp32") == line and ("cannot be made to obey" in found["message"]) == warns


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("convert -t tensorrt-10.3 --precision int8", "give float16 or bfloat16"),
        ("convert -t tensorrt-10.3 --fp16 --precision bfloat16", "--fp16"),
        ("convert -t tensorrt-8.6 --precision bfloat16", "has no such type"),
        ("check -t tensorrt-10.3 --data model.onnx", "only for --fp16 or --precision"),
    ],
)
def test_wrong_usage(onnxfit, words, complaint):
    done = onnxfit(*words.split(), onnxfit.model(LAYERS, edit=add_weights), code=2)
    assert complaint in done.stdout + done.stderr and onnxfit.files() == ["model.onnx"]


def test_a_manifest_gives_the_type_and_the_data(onnxfit):
    onnxfit.model(SQUARES, opset=13, edit=add_weights)
    np.savez(onnxfit.folder / "data.npz", x=rows(1, 300))
    text = 'format = 1\ntarget = "tensorrt-10.3"\noutput = "out"\nverify = false\n'
    text += '[[model]]\npath = "model.onnx"\nprecision = "float16"\ndata = "data.npz"\n'
    entry = onnxfit.entry("convert", "--manifest", onnxfit.write("zoo.toml", text))
    assert kept(entry)["square"] == "overflow" and entry["verification"]["status"] == "skipped"
    done = onnxfit("convert", "--manifest", onnxfit.write("zoo.toml", text.replace("float16", "float17")), code=2)
    assert "zoo.toml:7" in done.stderr


@pytest.mark.parametrize("target", ["rknn-2.3", "qnn-htp"])
def test_an_npu_gets_the_error_of_float16(onnxfit, target):
    fixed = ("--dim", "batch=4")
    entry = run(onnxfit, "convert", SQUARES, *fixed, target=target, x=rows(1))
    assert "half-error" in codes(entry["notes"]) and "large-half-error" not in codes(entry["warnings"])

    entry = run(onnxfit, "convert", SQUARES, *fixed, target=target, x=rows(1, 300))
    [message] = (note["message"] for note in entry["warnings"] if note["code"] == "large-half-error")
    assert "'square'" in message and "'second'" not in message


def test_an_npu_is_not_warned_of_a_mask(onnxfit):
    graph = f"""(float[4, {WIDTH}] x, float[4, {WIDTH}] hides) => (float[4, {WIDTH}] y) <float hidden = {{-3.4e38}}> {{
      mask = Mul(hides, hidden)
      scores = Add(x, mask)
      y = Softmax(scores)
    }}"""
    entry = run(onnxfit, "convert", graph, target="qnn-htp", x=rows(1), hides=(rows(2) > 0).astype("f"))
    assert "half-error" in codes(entry["notes"])


def test_a_float32_backend_is_told_nothing_of_float16(onnxfit):
    entry = run(onnxfit, "convert", SQUARES, target="openvino-2024.6", x=rows(1, 300))
    assert not {"half-error", "large-half-error"} & {*codes(entry["notes"]), *codes(entry["warnings"])}
