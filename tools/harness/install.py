"""Installs pinned backends under $ONNXFIT_CACHE, each once."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from onnxfit import Error

CACHE = Path(os.environ.get("ONNXFIT_CACHE") or Path.home() / ".cache/onnxfit") / "harness"
HarnessError = Error  # The harness cannot go on. The message says why, and what to do.


def is_complete(folder: Path) -> bool:
    return (folder / ".complete").exists()


def once(name: str, make: Callable[[Path], object]) -> Path:
    """The cache folder NAME, which `make` fills unless an earlier call finished."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_complete(folder):
            print(f"Making {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".complete").touch()
    return folder


def program(*names: str, hint: str) -> str:
    """The first of these programs that is on PATH."""
    for name in names:
        if path := shutil.which(name):
            return path
    raise HarnessError(f"{names[0]} is not on PATH. {hint}")


def execute(*command: str | Path) -> str:
    """Returns what the command printed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise HarnessError(f"`{' '.join(map(str, command))}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def conda_python(*packages: str) -> Path:
    """The interpreter of an environment with these packages from conda-forge."""

    def make(folder: Path) -> None:
        if conda := shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda"):
            execute(conda, "create", "--yes", "--prefix", folder, "--override-channels", "-c", "conda-forge", *packages)
        else:
            execute(sys.executable, Path(__file__).parents[1] / "environment.py", CACHE.parent, folder, *packages)

    return once("+".join(packages).replace("=", "-"), make) / "bin/python"


def wheel(python: Path, package: str, version: str) -> Path:
    """A folder for PYTHONPATH that holds this ready-built package alone."""
    options = ["--no-deps", "--no-compile", "--only-binary", ":all:", f"{package}=={version}"]
    return once(f"{package}-{version}", lambda to: execute(python, "-m", "pip", "install", "--target", to, *options))


def node_package(package: str, version: str) -> Path:
    def make(folder: Path) -> None:
        npm = program("npm", hint="Run this through `./dev exec`.")
        options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        execute(npm, "install", "--prefix", folder, *options, f"{package}@{version}")

    return once(f"{package}-{version}", make) / "node_modules" / package
