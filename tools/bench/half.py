"""--fp16 beside the other converters to float16, on inputs that none of them has seen."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.bench import rivals
from tools.bench.process import Task, duration, run_once
from tools.full_size.cache import export
from tools.full_size.catalogue import export_folder
from tools.harness.install import HarnessError, execute, is_complete


@dataclass(frozen=True)
class Encoder:
    name: str
    repository: str
    architecture: str  # The class in transformers.
    opset: int

    @property
    def case(self) -> str:
        return f"{self.name}-hidden"


MODELS = (
    Encoder("flan-t5-small", "google/flan-t5-small", "T5EncoderModel", 17),
    Encoder("t5-small", "google-t5/t5-small", "T5EncoderModel", 14),
    Encoder("minilm", "sentence-transformers/all-MiniLM-L6-v2", "AutoModel", 14),
    Encoder("distilgpt2", "distilbert/distilgpt2", "AutoModel", 14),
)


def rows(encoder: Encoder, onnxfit: Path, output: Path) -> Iterator[str]:
    folder = export_folder(encoder.case)
    if not is_complete(folder):
        raise HarnessError(f"{encoder.name} could not be exported.")
    model, seen, unseen = folder / "model.onnx", folder / "test_data_set_0", folder / "test_data_set_1"
    ours = Task("onnxfit", [onnxfit, "convert", model, "-t", "tensorrt-rtx", "--fp16", "--data", seen, "-o", output])
    for task in ours, *rivals.halvers(model, seen, output):
        figures = run_once(task, output.parent)
        if figures.failure:
            yield f"| {encoder.name} | {task.label} | {figures.failure} | | | |"
            continue
        verdict = execute(sys.executable, "-m", "tools.bench.rounding", model, output, unseen).strip("\n")
        size = output.stat().st_size / model.stat().st_size
        yield f"| {encoder.name} | {task.label} | {verdict} | {size:.0%} | {duration(figures.cpu_seconds)} |"
        output.unlink()


def table(onnxfit: Path, scratch: Path) -> Iterator[str]:
    export([encoder.case for encoder in MODELS], "tools.bench.export_half")
    yield "| Model | Tool | Error | Heavy nodes in float16 | File size | CPU time |"
    yield "|---|---|--:|--:|--:|--:|"
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for encoder in MODELS:
            yield from rows(encoder, onnxfit, Path(folder) / "out.onnx")
