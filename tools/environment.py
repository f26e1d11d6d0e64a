"""Makes an environment of conda-forge's packages where there is no conda, with py-rattler from conda's own makers.

    python3 tools/environment.py CACHE FOLDER PACKAGE...

It runs in the user's Python, from 3.8. pip's settings say where py-rattler comes from. Of conda's, it follows
CONDA_CHANNEL_ALIAS, CONDA_SUBDIR and CONDA_OVERRIDE_GLIBC.
"""

import asyncio
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RATTLER = "0.25.0"  # The last for Python 3.8.


def find_pip() -> "list[str]":
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # A virtual environment may lack pip, and still have the wheel that Python installs it from.
    ensurepip = importlib.util.find_spec("ensurepip")
    for wheel in Path(ensurepip.origin or "").parent.glob("_bundled/pip-*.whl") if ensurepip else ():
        return [sys.executable, str(wheel / "pip")]
    sys.exit(f"{sys.executable} has no pip. Install it (Debian and Ubuntu call it python3-pip), or else micromamba.")


def fetch_rattler(cache: Path) -> Path:
    """A folder for sys.path. It gets its name only once it is complete."""
    folder = cache / f"py-rattler-{RATTLER}"
    if folder.is_dir():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        target = Path(scratch, "target")
        options = ["--no-deps", "--no-user", "--no-compile", "--only-binary=:all:", f"--target={target}"]
        done = subprocess.run(
            [*find_pip(), "install", *options, f"py-rattler=={RATTLER}"],
            env={**os.environ, "PIP_REQUIRE_VIRTUALENV": "false"},
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            sys.exit(f"pip could not fetch py-rattler {RATTLER}:\n{done.stderr}")
        if not folder.is_dir():
            shutil.move(str(target), folder)
    return folder


async def make(cache: Path, folder: Path, packages: "list[str]") -> None:
    import rattler

    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    channel = f"{alias.rstrip('/')}/conda-forge" if alias else "conda-forge"
    platform = rattler.Platform(os.environ.get("CONDA_SUBDIR") or str(rattler.Platform.current()))
    if any(package.partition("=")[0] == "python" for package in packages):
        packages = [*packages, "pip"]  # As conda adds it.
    # This is how py-rattler spells NAME=VERSION=BUILD.
    packages = [re.sub(r"^([^=]+)=([^=]+)=([^=]+)$", r"\1 ==\2 \3", package) for package in packages]
    client = rattler.Client.default_client()
    records = await rattler.solve(
        [channel],
        packages,
        gateway=rattler.Gateway(cache_dir=cache / "repodata", client=client),
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env()),
    )
    await rattler.install(
        records, folder, cache / "packages", platform=platform, client=client, show_progress=sys.stderr.isatty()
    )


def main(cache: str, folder: str, *packages: str) -> None:
    if sys.version_info < (3, 8):  # noqa: UP036  Older ones get as far as this.
        sys.exit(f"Making the environment needs Python 3.8 or later, or micromamba; {sys.executable} is older.")
    sys.path.insert(0, str(fetch_rattler(Path(cache))))
    code = 0
    try:
        asyncio.run(make(Path(cache).absolute(), Path(folder).absolute(), list(packages)))
    except Exception as error:  # py-rattler's errors have no common base.
        print(f"The environment {folder} could not be made from conda-forge: {error}", file=sys.stderr, flush=True)
        code = 1
    os._exit(code)  # py-rattler's threads can crash an interpreter that shuts down in the usual way.


if __name__ == "__main__":
    main(*sys.argv[1:])
