"""The runners that come with onnxfit, and how one is started."""

import sys
from collections.abc import Callable
from pathlib import Path

from onnxfit.probe.runner import Backend, Command

RUNNERS = Path(__file__).with_name("runners")
# By the name for --runner: whether it computes in float16, and its least rank.
BUILT_IN = {
    "mnn": (False, 1),
    "onnxruntime": (False, 0),
    "opencv4": (False, 2),
    "opencv5": (False, 0),
    "openvino": (False, 0),
    "qnn": (True, 0),
    "rknn": (True, 1),
    "tract": (False, 0),
}


def serving(script: Path, python: Command, *arguments: str) -> Command:
    return [*python, "-B", RUNNERS / "serve.py", script, *arguments]


def built_in(runner: str, target: str, version: str, python: Callable[[], Command]) -> Backend:
    float16, least_rank = BUILT_IN[runner]
    script = RUNNERS / f"for_{runner.rstrip('45')}.py"
    return Backend(target, version, lambda: serving(script, python()), float16=float16, least_rank=least_rank)


def by_command(command: str) -> Backend:
    script = RUNNERS / "for_command.py"
    return Backend("the command", "", lambda: serving(script, [sys.executable], command), builds_only=True)


REFERENCE = built_in("onnxruntime", "ONNX Runtime", "", lambda: [sys.executable])
