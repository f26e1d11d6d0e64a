"""Work before and after, and the shares of a cut. The expected figures are counted by hand."""

import pytest
from cases import codes, step

PRODUCT = "(float[{rows}, 64] a, float[64, 64] b) => (float[{rows}, 64] y) {{ y = MatMul(a, b) }}"
LOOKUP = """(float[{rows}, 8] table, int64[256, 1] at, float[256, 8] new) => (float[{rows}, 8] y) {{
  y = ScatterND(table, at, new)
}}"""
# It makes as many frames as the sum of its encoder's outputs, which is 8 * 50 for ones.
SPEECH = """(float[8, 50] x, float[50, 50] encoder, float[1, 50] frame, float[50, 50] decoder) => (float[n, 50] y)
  <int64[1] one = {1}, int64[1] row = {-1}> {
  hidden = MatMul(x, encoder)
  signs = Sign(hidden)
  lengths = Abs(signs)
  total = ReduceSum<keepdims = 0>(lengths)
  whole = Cast<to = 7>(total)
  count = Reshape(whole, row)
  sizes = Concat<axis = 0>(count, one)
  frames = Expand(frame, sizes)
  y = MatMul(frames, decoder)
}"""


@pytest.mark.parametrize("rows", ["512", "n"])
def test_several_times_the_work_is_in_the_first_line(onnxfit, rows):
    command = ("check", onnxfit.model(LOOKUP.format(rows=rows)), "-t", "tensorrt-7.2", "--shape", "table:512x8")
    entry = onnxfit.entry(*command, code=1)
    # Without a scatter, each of 512 rows is compared with 256 indices; the original touches 512 * 8 elements.
    assert entry["work_ratio"] >= 512 * 256 / (512 * 8) and "more-work" in codes(entry["warnings"])
    assert " times the work" in onnxfit(*command, code=1).stdout.splitlines()[0]
    onnxfit(*command, "--fail-on", "unfixable")
    onnxfit(*command, "--fail-on", "unfixable,more-work", code=1)


@pytest.mark.parametrize("rows", ["128", "n"])
def test_the_same_product_in_another_op_is_the_same_work(onnxfit, rows):
    model = onnxfit.model(PRODUCT.format(rows=rows).replace("MatMul", "Gemm"))
    entry = onnxfit.entry("convert", model, "-t", "opset-11", "--deny-op", "Gemm")
    assert entry["work_ratio"] == pytest.approx(1, abs=0.05) and entry["warnings"] == []


def test_a_share_that_depends_on_the_data_is_measured_or_called_unknown(onnxfit):
    model = onnxfit.model(SPEECH)
    onnxfit.write("board.toml", 'opsets = "11"\nops = ["MatMul"]')
    proposed = onnxfit.entry("check", model, "-t", "board.toml", code=1)
    assert "an unknown share of the work" in step(proposed, "cut")["message"]
    assert not any(part["work_known"] for part in proposed["parts"])
    parts = onnxfit.entry("split", model, "-t", "board.toml", "-o", "parts")["parts"]
    (decoder,) = [part for part in parts if part["fits"]]
    assert decoder["work_known"] and decoder["outputs"] == ["y"]
    assert decoder["work"] == pytest.approx(400 / 408, abs=0.005)


def test_what_leads_to_a_size_from_the_data_is_folded_under_the_node_that_takes_it(onnxfit):
    for name in "ab":
        onnxfit.model(SPEECH, f"zoo/{name}.onnx")
    blockers = onnxfit.entry("check", "zoo/a.onnx", "-t", "tensorrt-8.2", code=1)["blockers"]
    assert (blockers[0]["code"], blockers[0]["op"]) == ("size-from-data", "Expand")
    assert {"MatMul", "Sign"} <= {each["op"] for each in blockers if each["follows"] == blockers[0]["node_index"]}
    text = onnxfit("check", "zoo", "-t", "tensorrt-8.2", code=1).stdout
    ranking = text.partition("Blockers, by the models")[2]
    assert "Expand" in ranking and "MatMul" not in ranking
