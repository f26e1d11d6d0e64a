"""Exports the named torchvision detectors with their NMS and random weights. Runs in PyTorch's environment."""

import importlib
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch

from tools.full_size.catalogue import DETECTORS, Detector, export_folder
from tools.full_size.export import picture, write_data
from tools.harness.install import once

OUTPUTS = ("boxes", "scores", "labels")
SIZES = ((480, 640), (500, 375))


def nms(boxes: Any, scores: Any, threshold: float) -> Any:
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    order, kept = scores.argsort(descending=True, stable=True), []
    while len(order):
        best, order = order[0], order[1:]
        kept.append(int(best))
        sides = boxes[order, 2:].minimum(boxes[best, 2:]) - boxes[order, :2].maximum(boxes[best, :2])
        shared = sides.clamp(min=0).prod(1)
        order = order[~(shared / (areas[order] + areas[best] - shared) > threshold)]
    return torch.tensor(kept, dtype=torch.int64)


def has_ops() -> bool:
    """TorchScript compiles this, so it cannot be a lambda."""
    return True


def build(detector: Detector) -> Any:
    """As initialised, a detector scores all boxes alike, or finds none. This one's scores are spread out."""
    import torchvision  # Only now that its ops are defined.

    torch.manual_seed(0)
    model = getattr(torchvision.models.detection, detector.builder)(weights=None, weights_backbone=None)
    for layer in model.head.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.fill_(0.5)
    model.head.train()(list(model.backbone.train()(picture(4, 320, 320)).values()))
    return model.eval()


def write_case(detector: Detector, folder: Path) -> None:
    model = build(detector)
    images = [picture(1, *size)[0].sigmoid() for size in (SIZES if detector.dynamic else SIZES[:1])]
    [found] = model([images[0]])
    for i, image in enumerate(images):
        # At another size than it was traced at, RetinaNet's export itself does not give what PyTorch does.
        expected = {name: found[name] for name in OUTPUTS} if i == 0 else {}
        write_data(folder / f"test_data_set_{i}", {"image": image}, expected)
    axes = {name: {0: "found"} for name in OUTPUTS} | ({"image": {1: "height", 2: "width"}} if detector.dynamic else {})
    options = {"input_names": ["image"], "output_names": [*OUTPUTS], "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(model, ([images[0]],), folder / "model.onnx", **options)


def prepare_pytorch() -> None:
    # torchvision's wheel cannot load its own ops without CUDA. The export holds NonMaxSuppression in place of this.
    for op in ("nms", "qnms"):
        torch.library.define(f"torchvision::{op}", "(Tensor boxes, Tensor scores, float threshold) -> Tensor")
    torch.library.impl("torchvision::nms", "cpu", nms)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    importlib.import_module("torchvision").extension._has_ops = has_ops  # Only now that its ops are defined.


def main(cases: list[str]) -> None:
    prepare_pytorch()
    for detector in DETECTORS:
        if detector.name in cases:
            once(export_folder(detector.name).name, partial(write_case, detector))


if __name__ == "__main__":
    main(sys.argv[1:])
