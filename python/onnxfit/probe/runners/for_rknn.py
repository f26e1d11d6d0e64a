"""rknn-toolkit2: its compiler for $RKNN_PLATFORM (rk3588) in float16, and then its simulator.

The simulator also runs what the compiler could not lower, and a board does not. Only the log tells, so it is read.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch  # noqa: F401  It would be imported on first use, and so again after each crash.
from rknn.api import RKNN

NOT_LOWERED = re.compile(r"No lowering found.*|(?<=\] ).*(?:[Uu]nsupport|not support).*")
# What it prints, from Python and from C++, goes to a file of ours.
LOG = os.open(tempfile.gettempdir(), os.O_TMPFILE | os.O_RDWR)
os.dup2(LOG, 1)
os.dup2(LOG, 2)


def take_log() -> str:
    sys.stdout.flush()
    ctypes.CDLL(None).fflush(None)
    text = os.pread(LOG, os.fstat(LOG).st_size, 0).decode(errors="replace")
    os.ftruncate(LOG, 0)
    os.lseek(LOG, 0, os.SEEK_SET)
    return text


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    rknn = RKNN(verbose=False)
    try:
        rknn.config(target_platform=os.environ.get("RKNN_PLATFORM", "rk3588"))
        if rknn.load_onnx(str(model)) != 0:
            raise RuntimeError("load_onnx failed")
        take_log()
        if rknn.build(do_quantization=False) != 0:
            raise RuntimeError("build failed")
        if found := NOT_LOWERED.search(take_log()):
            raise RuntimeError(found[0])
        if rknn.init_runtime(target=None) != 0:
            raise RuntimeError("init_runtime failed")
        if (results := rknn.inference(list(inputs.values()), data_format=["nchw"] * len(inputs))) is None:
            raise RuntimeError("inference failed")
        return list(results)
    except ValueError as error:  # Its text is a whole traceback.
        lines = [line for line in str(error).splitlines() if not line.startswith((" ", "Traceback"))]
        raise RuntimeError(" ".join(lines)) from None
    finally:
        rknn.release()
