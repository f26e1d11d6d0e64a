"""The build backend (PEP 517) behind `pip install` of a checkout or a git URL. It runs in the user's Python."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

WAY_OUT = "A wheel or a tarball from `./dev package` installs without building; see docs/install.md."


class UnsupportedOperation(Exception):
    """The standard's name for what `build_sdist` raises."""


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    if platform.system() != "Linux":
        raise SystemExit(f"onnxfit runs only on Linux, and this is {platform.system()}.")
    # pip sets these to hide all packages from Python, which would hide those of ./dev's environment too.
    hiding = ("PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE")
    environment = {name: value for name, value in os.environ.items() if name not in hiding}
    environment.setdefault("ONNXFIT_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        command = ["bash", "dev", "package", "--only", "wheel", "--output", folder]
        if subprocess.run(command, env={**environment, "ONNXFIT_BUILD_TYPE": "Release"}).returncode != 0:
            raise SystemExit(f"onnxfit could not be built. {WAY_OUT}")
        [wheel] = Path(folder).glob("*.whl")
        os.makedirs(wheel_directory, exist_ok=True)
        shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> NoReturn:
    raise UnsupportedOperation("onnxfit has no source distribution; build a wheel, or install from the repository")
