"""The two forms of a bundle. pip lays the wheel's copy over its prefix, so `onnxfit` starts without Python."""

import shutil
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from tools.package.bundle import Build, Bundle, run

ROOT = Path(__file__).resolve().parents[2]


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(uid=0, gid=0, uname="root", gname="root", mode=mode, mtime=int(entry.mtime), deep=False)


def write_tarball(build: Build, bundle: Bundle, folder: Path) -> Path:
    name = f"onnxfit-{build.version}-linux-{build.machine}"
    with tarfile.open(path := folder / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(bundle.root, name, filter=without_owner)
    return path


def metadata(version: str) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = "".join(
        f"Provides-Extra: {extra}\n" + "".join(f'Requires-Dist: {need}; extra == "{extra}"\n' for need in needs)
        for extra, needs in project["optional-dependencies"].items()
    )
    return f"""\
Metadata-Version: 2.1
Name: {project["name"]}
Version: {version}
Summary: {project["description"]}
License: {project["license"]}
Requires-Python: {project["requires-python"]}
{extras}Description-Content-Type: text/markdown

{(ROOT / project["readme"]).read_text()}"""


def write_wheel(build: Build, bundle: Bundle, folder: Path) -> Path:
    name = f"onnxfit-{build.version}"
    # pip knows only the second spelling before its release 20.3.
    systems = [f"manylinux_2_{bundle.glibc}", *(["manylinux2014"] if bundle.glibc == 17 else [])]
    tags = "".join(f"Tag: py3-none-{system}_{build.machine}\n" for system in systems)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        shutil.copytree(ROOT / "python/onnxfit", tree / "onnxfit", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(bundle.root, tree / f"{name}.data/data")
        (info := tree / f"{name}.dist-info").mkdir()
        (info / "METADATA").write_text(metadata(build.version))
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: onnxfit\nRoot-Is-Purelib: false\n{tags}")
        shutil.copyfile(ROOT / "LICENSE", info / "LICENSE")
        run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", folder)
    [path] = folder.glob("*.whl")
    return path
