"""Exports the named Ultralytics models with `nms=True` and random weights. Runs in PyTorch's environment."""

import importlib
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch

from tools.full_size.catalogue import YOLOS, Yolo, export_folder, folder_with_ultralytics
from tools.full_size.export import picture, write_data
from tools.full_size.export_detectors import prepare_pytorch
from tools.harness.install import once

SIZE = 640
CONFIDENCE = 0.25
CANDIDATES = 200  # Of the 8,400 boxes of a picture, about so many reach that score.


def import_ultralytics() -> Any:
    """Offline, it sends no usage statistics and installs nothing."""
    folder = folder_with_ultralytics()
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(folder), ORT_DISABLE_TELEMETRY="1")
    sys.path.append(str(folder))
    return importlib.import_module("ultralytics")


def spread_scores(network: Any) -> None:
    """As initialised, it scores all boxes alike, and finds none."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.fill_(0.5)
    images = picture(2, SIZE, SIZE).sigmoid()
    network.train()(images)
    classifiers = [branch[-1] for branch in network.model[-1].cv3]
    for layer in classifiers:
        torch.nn.init.kaiming_normal_(layer.weight)
        layer.bias.zero_()
    scores = network.eval()(images)[1]["scores"].amax(1).flatten()
    for layer in classifiers:
        layer.bias.fill_(torch.tensor(CONFIDENCE).logit() - scores.topk(len(images) * CANDIDATES).values[-1])


def write_case(yolo: Yolo, folder: Path) -> None:
    torch.manual_seed(0)
    model = import_ultralytics().YOLO(yolo.config)
    spread_scores(model.model)
    shapes = [(2, 320, 416), (1, SIZE, SIZE)] if yolo.dynamic else [(1, SIZE, SIZE)]
    for i, shape in enumerate(shapes):
        write_data(folder / f"test_data_set_{i}", {"images": picture(*shape).sigmoid()}, {})
    os.chdir(folder)
    options = {"imgsz": SIZE, "conf": CONFIDENCE, "dynamic": yolo.dynamic, "batch": shapes[0][0]}
    Path(model.export(format="onnx", nms=True, **options)).rename("model.onnx")


def main(cases: list[str]) -> None:
    prepare_pytorch()
    for yolo in YOLOS:
        if yolo.name in cases:
            once(export_folder(yolo.name).name, partial(write_case, yolo))


if __name__ == "__main__":
    main(sys.argv[1:])
