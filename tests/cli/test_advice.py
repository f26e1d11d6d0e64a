"""Advice is tried before it is given."""

import numpy as np
import onnx
import pytest
from cases import codes, sizes, step

LISTED = 'name = "board"\nops = ["MatMul", "Relu", "Neg", "Mul", "Cast", "Constant"]'


def advice(onnxfit, graph, *options):
    def edit(model):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((64, 64), np.float32), "w"))
        model.opset_import.add(domain="my", version=1)

    target = onnxfit.write("board.toml", LISTED)
    return onnxfit.entry("check", onnxfit.model(graph, edit=edit), "-t", target, *options, code=1)


@pytest.mark.parametrize(
    ("rest", "advised"),
    [
        ("y = Det(h)", True),
        ("y = my.Decode(h)", False),
        ("text = Cast<to = 8>(h) mixed = Mul(h, text) y = Det(mixed)", False),
    ],
    ids=["loads", "unknown op", "invalid"],
)
def test_a_cut_is_advised_only_if_the_rest_loads(onnxfit, rest, advised):
    entry = advice(onnxfit, f"(float[64, 64] x) => (float y) {{ h = MatMul(x, w) {rest} }}")
    assert ("cut" in codes(entry["next_steps"])) == bool(entry["parts"]) == advised
    if advised:
        onnxfit.paste(step(entry, "cut")["command"])


def test_a_cut_that_keeps_almost_nothing_is_not_advised(onnxfit):
    graph = "(float[64, 64] x) => (float[64, 64] y) { h = Relu(x) y = Gemm(h, w) }"
    assert "cut" not in codes(advice(onnxfit, graph, "--deny-op", "MatMul")["next_steps"])
    parts = onnxfit.entry("split", "model.onnx", "-t", "board.toml", "--deny-op", "MatMul", "-o", "parts")["parts"]
    assert 0 < parts[0]["work"] < 0.1


def test_advised_sizes_give_the_outputs_their_declared_ranks(onnxfit):
    graph = """(float[batch, c, 3] x) => (float[batch, 3] y) <int64[1] one = {1}> {
        s = Shape(x) d = Gather(s, one) single = Equal(d, one)
        y = If(single) <then_branch = a () => (float[?, ?] p) { p = Squeeze<axes = [1]>(x) },
                        else_branch = b () => (float[?, ?, ?] q) { q = Identity(x) }> }"""
    options = ("-t", "opset-11", "--deny-op", "If", "--exact", "-o", "out.onnx")
    entry = onnxfit.entry("convert", onnxfit.model(graph), *options, code=1)
    onnxfit.paste(step(entry, "options")["command"])
    assert len(sizes(onnx.load(onnxfit.folder / "out.onnx").graph.output[0])) == 2


def test_sizes_are_not_advised_where_every_cause_would_stay(onnxfit):
    graph = (
        """(float[n] x) => (int64[a] y, int64[1, b] z) { f = NonZero(x) y = Squeeze(f) s = Shape(x) z = NonZero(s) }"""
    )
    entry = onnxfit.entry("check", onnxfit.model(graph), "-t", "opset-11", "--deny-op", "NonZero", code=1)
    assert not any("--shape" in (each["command"] or "") for each in entry["next_steps"])
