"""--simplify beside onnxslim and onnxsim: the nodes that each leaves of published float models, and its time."""

import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from tools.bench import rivals
from tools.bench.process import Task, duration, run_once
from tools.harness.install import HarnessError, execute
from tools.published.catalogue import MODELS, python_with_quantizer

NAMES = (
    "basic-pitch", "magika", "whisper-vad", "silero", "silero-16k", "silero-ifless",
    "ocr-cls", "ocr-det", "ocr-rec", "piper", "minilm", "yolox",
)  # fmt: skip
# It takes these models as they are, so that no tool has more to do than to simplify.
TARGET = "onnxruntime-1.26"


@dataclass(frozen=True)
class Result:
    nodes: int
    cpu_seconds: float


def graphs(*arguments: str | Path) -> str:
    return execute(sys.executable, "-m", "tools.bench.graphs", *arguments)


def result_of(task: Task, output: Path) -> Result | None:
    figures = run_once(task, output.parent)
    if figures.failure:
        print(f"{task.label}: {figures.failure}", file=sys.stderr)
        return None
    result = Result(int(graphs("count", output)), figures.cpu_seconds)
    output.unlink()
    return result


def cases(folder: Path) -> Iterator[tuple[str, Path]]:
    for name in NAMES:
        yield name, MODELS[name].folder / "model.onnx"
        # At the sizes for one sample rate, Silero's branch for the other is invalid, so the rate is fixed too.
        settings = re.findall(r"--value (\w+)=", MODELS[name].options)
        graphs("fix", MODELS[name].folder, fixed := folder / f"{name}.onnx", *settings)
        if fixed.exists():
            yield f"{name}, fixed", fixed


def table(onnxfit: Path, scratch: Path) -> Iterator[str]:
    execute(python_with_quantizer(), "-m", "tools.published.fetch", *NAMES)
    yield "| Model | Nodes | onnxfit | onnxslim | onnxsim | Nodes, to the fewer | CPU time, to the less |"
    yield "|---|--:|--:|--:|--:|--:|--:|"
    ratios = []
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        output = Path(folder) / "out.onnx"
        for label, model in cases(Path(folder)):
            task = Task("onnxfit", [onnxfit, "convert", model, "-t", TARGET, "--simplify", "--no-verify", "-o", output])
            ours, *theirs = (result_of(each, output) for each in (task, *rivals.simplifiers(model, output)))
            if not ours or not any(theirs):
                raise HarnessError(f"There is nothing to compare for {label}.")
            nodes = ours.nodes / min(each.nodes for each in theirs if each)
            time = ours.cpu_seconds / min(each.cpu_seconds for each in theirs if each)
            ratios.append((nodes, time))
            cells = [f"{each.nodes} in {duration(each.cpu_seconds)}" if each else "fails" for each in (ours, *theirs)]
            yield f"| {label} | {int(graphs('count', model))} | {' | '.join(cells)} | {nodes:.2f} | {time:.2f} |"
    nodes, time = map(geometric_mean, zip(*ratios, strict=True))
    yield f"| Geometric mean | | | | | {nodes:.2f} | {time:.2f} |"
