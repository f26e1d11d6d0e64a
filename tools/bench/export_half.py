"""Exports the named models that are hard in float16. Runs in PyTorch's environment."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from tools.bench.half import MODELS, Encoder
from tools.full_size.catalogue import export_folder
from tools.full_size.export import tokens, write_data
from tools.full_size.export_detectors import prepare_pytorch
from tools.harness.install import once

# The first set is to measure on, and the second to be judged on.
SENTENCES = (
    ["The cat sat on the mat.", "Translate to German: the committee will meet again on Thursday, weather permitting."],
    [
        "Summarize: prices rose by 4.5% in March, the fastest pace in two years, as fuel and rents climbed.",
        "No.",
        "Who wrote the play?",
    ],
)


class Hidden(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        architecture = getattr(transformers, encoder.architecture)
        self.model = architecture.from_pretrained(encoder.repository, attn_implementation="eager").float()

    def forward(self, ids: Any, mask: Any) -> Any:
        return self.model(input_ids=ids, attention_mask=mask, use_cache=False).last_hidden_state


def write_case(encoder: Encoder, folder: Path) -> None:
    for i, sentences in enumerate(SENTENCES):
        batch = tokens(encoder.repository, sentences)
        inputs = {"ids": batch["input_ids"], "mask": batch["attention_mask"]}
        write_data(folder / f"test_data_set_{i}", inputs, {})
    axes = {name: {0: "batch", 1: "sequence"} for name in (*inputs, "hidden")}
    options = {"input_names": [*inputs], "output_names": ["hidden"], "dynamic_axes": axes, "dynamo": False}
    module = Hidden(encoder).eval()
    torch.onnx.export(module, (*inputs.values(),), folder / "model.onnx", opset_version=encoder.opset, **options)


if __name__ == "__main__":
    prepare_pytorch()
    for model in MODELS:
        if model.case in sys.argv[1:]:
            once(export_folder(model.case).name, partial(write_case, model))
