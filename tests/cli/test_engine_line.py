"""The line that builds a TensorRT engine. Which flags each release needs is from trtexec's source."""

import shlex

import numpy as np
import pytest
from cases import step

QUANTIZED = """(float[1, 4] x) => (float[1, 4] y) <float s = {0.5}, int8 z = {0}> {
  q = QuantizeLinear(x, s, z)
  y = DequantizeLinear(q, s, z)
}"""
JOINED = """(float[b, n] x, float[b, p] past, float[b, t] bias) => (float[b, t] y) {
  all = Concat<axis = 1>(past, x)
  y = Add(all, bias)
}"""


def words(onnxfit, graph, target, *options):
    entry = onnxfit.entry("convert", onnxfit.model(graph, opset=13), "-t", target, "-o", "out.onnx", *options)
    return [word for word in shlex.split(step(entry, "trtexec")["command"]) if "=out." not in word]


def profile(onnxfit, graph, *options):
    """The least, the usual and the greatest sizes."""
    return [word.partition("=")[2] for word in words(onnxfit, graph, "tensorrt-8.6", *options)[1:]]


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("tensorrt-8.2", "trtexec --workspace=1024 --int8"),
        ("tensorrt-8.6", "trtexec --int8"),
        ("tensorrt-10.3", "trtexec --int8"),
        ("tensorrt-11.0", "trtexec"),
        ("tensorrt-rtx", "tensorrt_rtx"),
    ],
)
def test_flags_follow_the_release(onnxfit, target, line):
    assert words(onnxfit, QUANTIZED, target) == line.split()


def test_a_target_file_sets_its_own_builder_or_has_that_of_its_release(onnxfit):
    onnxfit.write("own.toml", 'extends = "tensorrt-8.6"\nbuilder.flags = ["--useDLACore=0"]')
    assert words(onnxfit, QUANTIZED, "own.toml") == ["trtexec", "--useDLACore=0", "--int8"]
    onnxfit.write("plain.toml", 'family = "tensorrt"\nversion = "8.2"\nops = ["*"]')
    assert words(onnxfit, QUANTIZED, "plain.toml") == ["trtexec", "--workspace=1024", "--int8"]


def test_an_input_that_holds_sizes_is_given_its_values(onnxfit):
    graph = "(float[2, 6] x, int64[2] to) => (float[a, b] y) { y = Reshape(x, to) }"
    for point in profile(onnxfit, graph):
        name, sizes = point.split(":")
        assert name == "to" and np.prod([int(size) for size in sizes.split("x")]) == 12
    np.savez(onnxfit.folder / "set.npz", x=np.ones((2, 6), "float32"), to=np.array([3, 4]))
    assert profile(onnxfit, graph, "--data", "set.npz") == ["to:3x4"] * 3


@pytest.mark.parametrize("options", [[], ["--no-verify"]])
def test_the_sizes_of_the_inputs_suit_each_other(onnxfit, options):
    points = profile(onnxfit, JOINED, *options)
    assert len(points) == 3
    for point in points:
        x, past, bias = ([int(size) for size in shape.split(":")[1].split("x")] for shape in point.split(","))
        assert x[0] == past[0] == bias[0] and x[1] + past[1] == bias[1]


def test_the_sizes_of_data_come_first(onnxfit):
    (onnxfit.folder / "data").mkdir()
    for name, (n, p) in {"a": (3, 5), "b": (1, 4), "c": (7, 9)}.items():
        lengths = {"x": n, "past": p, "bias": n + p}
        np.savez(
            onnxfit.folder / "data" / name, **{key: np.ones((2, size), "float32") for key, size in lengths.items()}
        )
    assert profile(onnxfit, JOINED, "--data", "data") == [
        "x:2x1,past:2x4,bias:2x5",
        "x:2x3,past:2x5,bias:2x8",
        "x:8x7,past:8x9,bias:8x16",
    ]


def test_a_batch_that_the_model_fixes_does_not_grow(onnxfit):
    graph = "(float[b, 6] x) => (float[2, 3] y) <int64[2] to = {2, 3}> { y = Reshape(x, to) }"
    assert profile(onnxfit, graph) == ["x:1x6"] * 3
