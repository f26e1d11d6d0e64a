"""Exports the named cases, each with two data sets that hold PyTorch's outputs. Runs in PyTorch's environment."""

import shutil
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnx
import torch
import transformers

from tools.full_size.catalogue import MODELS, SENTENCES, Model, export_folder
from tools.harness.install import once

Inputs = dict[str, Any]
REPLIES = ["Der Film ist anfangs langsam.", "Eine müde Handlung."]
IMAGE_SIZES = {1: (97, 128), 2: (160, 140)}  # By batch size.


def picture(batch: int, height: int, width: int) -> Any:
    """Smooth patches of colour with some grain, scaled as a normalised photograph is."""
    patches = torch.nn.functional.interpolate(torch.randn(batch, 3, 7, 7), (height, width), mode="bicubic")
    return patches + 0.1 * torch.randn_like(patches)


def spectrogram(repository: str, batch: int) -> Any:
    """Of a rising tone with some noise."""
    rate = 16000
    time = np.arange(2 * rate) / rate
    sounds = [0.3 * np.sin(900 * (i + 1) * time**2) + 0.01 * torch.randn(len(time)).numpy() for i in range(batch)]
    extractor = transformers.AutoFeatureExtractor.from_pretrained(repository)
    return extractor(sounds, sampling_rate=rate, return_tensors="pt").input_features


def tokens(repository: str, texts: list[str]) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer(texts, padding=True, return_token_type_ids=True, return_tensors="pt")


def sample(model: Model, batch: int) -> Inputs:
    """Every dynamic size differs between a batch of 1 and one of 2, whose shorter text is padded."""
    torch.manual_seed(batch)

    def make(name: str) -> Any:
        if name == "pixel_values":
            resizable = len(model.inputs[name]) > 1
            return picture(batch, *(IMAGE_SIZES[batch] if resizable else (224, 224)))
        if name == "input_features":
            return spectrogram(model.repository, batch)
        if name.startswith("decoder_"):
            return tokens(model.repository, REPLIES[-batch:])[name.removeprefix("decoder_")]
        return tokens(model.repository, SENTENCES[-batch:])[name]

    return {name: make(name) for name in model.inputs}


class Positional(torch.nn.Module):  # type: ignore[misc]
    """Takes and returns plain tensors, as the exporters want."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = getattr(transformers, model.architecture).from_pretrained(model.repository)
        self.inputs, self.outputs = tuple(model.inputs), model.outputs
        self.options = {"use_cache": False} if self.model.can_generate() else {}

    def forward(self, first: Any, second: Any = None, third: Any = None) -> tuple[Any, ...]:
        result = self.model(**dict(zip(self.inputs, (first, second, third), strict=False)), **self.options)
        return tuple(result[name] for name in self.outputs)


def write_data(folder: Path, inputs: Inputs, outputs: Inputs) -> None:
    folder.mkdir(parents=True)
    for kind, tensors in (("input", inputs), ("output", outputs)):
        for i, (name, tensor) in enumerate(tensors.items()):
            onnx.save_tensor(onnx.numpy_helper.from_array(tensor.numpy(), name), str(folder / f"{kind}_{i}.pb"))


def export(model: Model, module: Positional, exporter: str, example: Inputs, path: Path) -> None:
    """With each exporter's own defaults, the opset included."""
    options: dict[str, Any] = {"input_names": list(model.inputs), "output_names": list(model.outputs)}
    if exporter == "dynamo":
        options |= {"dynamo": True, "dynamic_shapes": tuple(model.inputs.values())}
    else:
        options |= {"dynamo": False, "dynamic_axes": model.inputs}
    torch.onnx.export(module, tuple(example.values()), path, **options)


def write_case(model: Model, exporter: str, folder: Path) -> None:
    module = Positional(model).eval()
    samples = [sample(model, batch) for batch in (1, 2)]
    for i, inputs in enumerate(samples):
        outputs = dict(zip(model.outputs, module(*inputs.values()), strict=True))
        write_data(folder / f"test_data_set_{i}", inputs, outputs)
    if model.published:
        shutil.copyfile(huggingface_hub.hf_hub_download(model.published, "onnx/model.onnx"), folder / "model.onnx")
    else:
        export(model, module, exporter, samples[-1], folder / "model.onnx")


def main(cases: list[str]) -> None:
    # timm imports torchvision, whose wheel cannot load its own ops without CUDA, and then misses these.
    for op in ("nms", "qnms"):
        torch.library.define(f"torchvision::{op}", "(Tensor boxes, Tensor scores, float threshold) -> Tensor")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    for model in MODELS:
        for exporter in model.exporters:
            if model.case(exporter) in cases:
                try:
                    once(export_folder(model.case(exporter)).name, partial(write_case, model, exporter))
                except Exception:  # The other cases are still worth having.
                    traceback.print_exc(limit=-4)


if __name__ == "__main__":
    main(sys.argv[1:])
