"""Talks to a long-lived runner process.

A request is one line of JSON, {"model": BASE64, "optimise": BOOL, "outputs": [NAME...], "runs": [[TENSOR...]...]}, and
so is its answer: {"runs": ...} with the outputs of each run, or {"error": TEXT}. A tensor is {"name", "type", "dims",
"data": BASE64}, its type as numpy names it. A runner prints the line "ready" once its backend has started.
"""

import base64
import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from onnxfit._errors import Error

Array = NDArray[Any]
Feed = dict[str, Array]
Command = list[str | Path]
SECONDS = 120


@dataclass(frozen=True)
class Backend:
    target: str  # The target that describes it.
    version: str
    command: Callable[[], Command]  # Installs what is missing.
    narrows_int64: bool = False  # It is fed 32 bits where a model declares 64.
    builds_only: bool = False  # It cannot run here, so a model passes if it is accepted.
    optimises: bool = False  # It has a graph optimiser, so a model must pass both with that and without.
    only_float32: bool = False  # Its runner casts every input to that.
    float16: bool = False  # It computes floats in that type.
    least_rank: int = 0  # It has no tensor of a lower rank, so such an output has more axes of size 1.
    seconds: float = SECONDS  # What it may take for one model.


class Refusal(Exception):
    """The backend would not load or run a model."""


class Crash(Refusal):
    """It crashed, which an earlier model may have caused."""


def encode(name: str, array: Array) -> dict[str, object]:
    data = base64.b64encode(array.tobytes()).decode()
    return {"name": name, "type": array.dtype.name, "dims": array.shape, "data": data}


def decode(tensor: dict[str, Any]) -> Array:
    try:
        return np.frombuffer(base64.b64decode(tensor["data"]), tensor["type"]).reshape(tensor["dims"])
    except (TypeError, ValueError) as error:
        raise Refusal(f"the backend returned a malformed tensor: {error}") from error


class Runner:
    """Starts its process on first use, and again after a model has crashed or hung it."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._scratch = tempfile.TemporaryDirectory(prefix="onnxfit-")  # What a crash leaves behind goes with it.
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._scratch.cleanup()

    def run(
        self, model: bytes, feeds: Sequence[Feed] = (), optimise: bool = False, outputs: Sequence[str] = ()
    ) -> list[list[Array]]:
        """The outputs for each feed, all from one session. Without feeds, the model is only loaded.

        With `optimise` the backend's graph optimiser is left at its default, and otherwise it is off. `outputs` has the
        names of the model's, for a runner that cannot read them from it.
        """
        runs = [[encode(name, array) for name, array in feed.items()] for feed in feeds]
        request = {"model": base64.b64encode(model).decode(), "optimise": optimise, "outputs": [*outputs], "runs": runs}
        process = self._process or self._start()
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=process.stdin, flush=True)
        line = self._read_line(self.backend.seconds)
        if not line:
            self._stop()
            raise Refusal("the backend crashed or hung")
        answer = json.loads(line)
        if answer.get("restart"):
            self._stop()
        if "error" in answer:
            raise (Crash if answer.get("crashed") else Refusal)(" ".join(answer["error"].split()))
        return [[decode(tensor) for tensor in run] for run in answer["runs"]]

    def _start(self) -> subprocess.Popen[str]:
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                self.backend.command(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
                env={**os.environ, "TMPDIR": self._scratch.name},
                start_new_session=True,
            )
            if self._read_line(SECONDS) != "ready\n":
                self._stop()
                log.seek(0)
                raise Error(f"{self.backend.target} did not start:\n{log.read().decode(errors='replace')}")
        return self._process

    def _read_line(self, seconds: float) -> str:
        assert self._process
        assert self._process.stdout
        return self._process.stdout.readline() if select.select([self._process.stdout], [], [], seconds)[0] else ""

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        # The end of its input lets a runner clean up. Its group also holds the browser that it may have started.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=5)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
