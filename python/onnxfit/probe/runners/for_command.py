"""A shell command, given as the first argument, that exits with 0 for a model which it accepts."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

COMMAND, FOLDER = sys.argv[1], os.getcwd()


def run(model: Path, inputs: dict[str, Any], outputs: list[str]) -> list[Any]:
    line = COMMAND.replace("{}", shlex.quote(str(model)))
    done = subprocess.run(line, shell=True, cwd=FOLDER, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode != 0:
        last_lines = done.stdout.decode(errors="replace").strip().splitlines()[-3:]
        raise RuntimeError(" ".join(last_lines) or f"exit code {done.returncode}")
    return []
