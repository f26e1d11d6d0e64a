"""NonMaxSuppression by TensorRT's plugins. No runtime here has those, so the rules that read them stand in."""

import numpy as np
import onnx
import onnxruntime
import pytest
from cases import codes, step

NMS = """(float[{0}, 40, 4] boxes, float[{0}, 2, 40] scores) => (int64[n, 3] y)
<int64[1] most = {{6}}, float[1] iou = {{0.25}}, float[1] least = {{{1}}}> {{
  y = NonMaxSuppression(boxes, scores, most, iou, least)
}}"""
PLUGINS = {"EfficientNMS_TRT", "BatchedNMS_TRT", "BatchedNMSDynamic_TRT"}


def convert(onnxfit, target, *options, batch=1, least=0.5):
    model = onnxfit.model(NMS.format(batch, least))
    return onnxfit.entry("convert", model, "-t", target, "--pad-outputs", "-o", "out.onnx", *options)


def suppressors(onnxfit):
    return {node.op_type for node in onnx.load_from_string(onnxfit.read("out.onnx")).graph.node} & {*PLUGINS, "Loop"}


@pytest.mark.parametrize(
    ("target", "batch", "plugin"),
    [
        ("tensorrt-8.2", 1, "EfficientNMS_TRT"),
        ("tensorrt-7.1", 1, "BatchedNMS_TRT"),
        ("tensorrt-7.2", "images", "BatchedNMSDynamic_TRT"),
    ],
)
@pytest.mark.parametrize("least", [0.5, -0.5])
def test_a_plugin_keeps_the_boxes_that_the_standard_keeps(onnxfit, target, batch, plugin, least):
    """Boxes lie on a grid, so that overlaps equal the threshold, and scores may be negative."""
    entry = convert(onnxfit, target, "--max-rows", "30", batch=batch, least=least)
    assert suppressors(onnxfit) == {plugin} and "max-candidates" in codes(entry["assumptions"])
    assert entry["verification"]["status"] == "passed" and plugin in entry["verification"]["message"]
    onnxfit("convert", "out.onnx", "-t", "opset-13", "-o", "plain.onnx", "--no-verify")
    original, result = (onnxruntime.InferenceSession(onnxfit.read(name)) for name in ("model.onnx", "plain.onnx"))
    random, images = np.random.default_rng(0), 1 if batch == 1 else 2
    for passing in (0, 3, 30):
        low = random.integers(-2, 3, (images, 40, 2))
        boxes = np.concatenate([low, low + random.integers(1, 3, low.shape)], -1).astype("f")
        ranks = random.permuted(np.tile(np.arange(40), (images, 2, 1)), axis=2)
        feed = {"boxes": boxes, "scores": (least + (passing - ranks) / 64).astype("f")}
        rows, [count] = result.run(None, feed)
        assert rows[:count].tolist() == original.run(None, feed)[0].tolist()


def test_a_bound_that_the_shapes_meet_is_no_assumption(onnxfit):
    assert not convert(onnxfit, "tensorrt-8.2", "--max-rows", "40")["assumptions"]
    assert suppressors(onnxfit) == {"EfficientNMS_TRT"}


@pytest.mark.parametrize(
    "words",
    [
        "tensorrt-8.2",
        "tensorrt-8.2 --max-rows 40 --exact",
        "tensorrt-8.2 --max-rows 30 --fp16",
        "tensorrt-rtx --max-rows 30",
    ],
)
def test_otherwise_it_is_the_exact_loop(onnxfit, words):
    assert "max-candidates" not in codes(convert(onnxfit, *words.split())["assumptions"])
    assert suppressors(onnxfit) == {"Loop"}


def test_the_plugin_is_offered_where_there_is_one(onnxfit):
    assert "nms-plugin" not in codes(convert(onnxfit, "tensorrt-rtx")["next_steps"])
    onnxfit.paste(step(convert(onnxfit, "tensorrt-8.2"), "nms-plugin")["command"])
    assert suppressors(onnxfit) == {"EfficientNMS_TRT"}
