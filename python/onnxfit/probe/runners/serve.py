"""Serves a runner: `python serve.py RUNNER.py`. ../runner.py has the protocol.

A runner defines `run(model, inputs, outputs)`. It gets the model's path, a dict of arrays and the outputs' names, and
returns a list of arrays or raises.
"""

from __future__ import annotations

import base64
import json
import os
import resource
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, TextIO

DONE, TOO_LARGE = 90, 91  # Exit codes that a backend is unlikely to use.
MOST_MEMORY = 8 << 30
RESTART_ABOVE = 2 << 20  # KiB. What a backend leaks must not make a later model fail.


def decode(tensor: dict[str, Any]) -> Any:
    import numpy as np

    return np.frombuffer(base64.b64decode(tensor["data"]), tensor["type"]).reshape(tensor["dims"]).copy()


def encode(result: Any) -> dict[str, Any]:
    import numpy as np

    array = np.asarray(result)
    return {"type": array.dtype.name, "dims": array.shape, "data": base64.b64encode(array.tobytes()).decode()}


def answer(run: Callable[..., Any], request: dict[str, Any]) -> dict[str, Any]:
    """In an empty folder, since some backends leave files where they run."""
    with tempfile.TemporaryDirectory(prefix="onnxfit-") as folder:
        os.chdir(folder)
        model = Path(folder, "model.onnx")
        model.write_bytes(base64.b64decode(request["model"]))
        try:
            feeds = [{tensor["name"]: decode(tensor) for tensor in tensors} for tensors in request["runs"]]
            return {"runs": [[encode(array) for array in run(model, feed, request["outputs"])] for feed in feeds]}
        except Exception as error:  # Each backend has exceptions of its own.
            return {"error": (str(error).strip() or repr(error)).replace(f"{folder}/", "")}
        finally:
            os.chdir("/")


def work(run: Callable[..., Any], requests: TextIO, answers: TextIO) -> int:
    for line in requests:
        print(json.dumps(answer(run, json.loads(line))), file=answers, flush=True)
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > RESTART_ABOVE:
            return TOO_LARGE
    return DONE


def main() -> None:
    script = Path(sys.argv[1]).absolute()
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # The backend must neither read the requests,
    os.dup2(2, 1)  # nor print among the answers.
    if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    sys.path[0], sys.argv = str(script.parent), sys.argv[1:]
    run = runpy.run_path(str(script)).get("run")
    if not callable(run):
        sys.exit(f"{script} defines no function run(model, inputs, outputs).")
    print("ready", file=answers, flush=True)
    while True:  # The work is done in a child, so that a crash does not cost the backend's imports again.
        if not os.fork():
            os._exit(work(run, requests, answers))
        status = os.wait()[1]
        if status == DONE << 8:
            return
        if status != TOO_LARGE << 8:
            print(json.dumps({"error": "the backend crashed", "crashed": True}), file=answers, flush=True)


if __name__ == "__main__":
    main()
