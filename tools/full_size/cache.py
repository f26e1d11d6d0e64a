"""Keeps the exports under $ONNXFIT_CACHE."""

import subprocess
import sys

from tools.full_size.catalogue import export_folder, python_with_pytorch
from tools.harness.install import is_complete


def export(names: list[str], exporter: str = "tools.full_size.export") -> None:
    """Exports those of the cases that are not there yet."""
    if missing := [name for name in names if not is_complete(export_folder(name))]:
        command = [str(python_with_pytorch()), "-m", exporter, *missing]
        subprocess.run(command, stdout=sys.stderr, check=False)  # It names its own failures.
