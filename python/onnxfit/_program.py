"""Finds and runs the program that came in the wheel."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from onnxfit._errors import Error, InputError
from onnxfit._report import Report, from_json

WRONG_USAGE = 2
FAILED = 4


def find_program() -> Path:
    """It is never looked for on PATH, where another version may be."""
    packages = Path(__file__).absolute().parents[1]
    # With `pip install --target` it is beside us. Otherwise we are in PREFIX/lib/pythonX.Y/site-packages.
    for prefix in (packages, packages.parent.parent.parent):
        if (prefix / "bin/onnxfit").is_file() and (prefix / "libexec/onnxfit").is_dir():
            return prefix / "bin/onnxfit"
    raise Error(f"the onnxfit program was not installed along with {packages / 'onnxfit'}; install the wheel again")


def run(command: str, arguments: list[str], scratch: Path) -> Report:
    """Raises if the program gave no verdict. Files in `scratch` will soon be gone, so the report has no path of one."""
    file = scratch / "report.json"
    done = subprocess.run(
        [find_program(), command, "--report", file, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )

    def tidy(text: str) -> str:
        return text.replace(f"{scratch}{os.sep}", "")

    def tidy_fields(fields: dict[str, Any]) -> dict[str, Any]:
        gone = {name: None for name in ("path", "output") if str(fields.get(name)).startswith(str(scratch))}
        return {**{name: tidy(value) if isinstance(value, str) else value for name, value in fields.items()}, **gone}

    entries = json.loads(file.read_bytes(), object_hook=tidy_fields)["models"] if file.exists() else []
    if len(entries) > 1:
        raise InputError(f"the target stands for {len(entries)} targets; check them one at a time")
    report: Report | None = from_json(Report, {**entries[0], "text": tidy(done.stdout).rstrip()}) if entries else None
    if report is None or done.returncode in (WRONG_USAGE, FAILED):
        message = tidy(done.stderr).replace("onnxfit: error: ", "").strip()
        kind = InputError if done.returncode == WRONG_USAGE else Error
        raise kind(message or f"onnxfit ended with code {done.returncode}", report)
    return report
