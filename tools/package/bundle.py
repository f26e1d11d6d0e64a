"""Installs the program with all that it loads apart from glibc, as a tree that runs wherever it is put."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools.package import PackageError

PROGRAM = "bin/onnxfit"
# Not lib/, which `pip install --target` leaves out of a wheel's data.
LIBRARIES = "libexec/onnxfit"
# It is opened on first use, so the program does not list it.
ONNXRUNTIME = "libonnxruntime.so.1"
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread))\.so\.\d+")
# Minor versions of glibc 2: the oldest that a wheel's tag names for every machine, and Ubuntu 18.04's.
OLDEST_GLIBC, NEWEST_GLIBC = 17, 27


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Build:
    """A CMake build folder."""

    def __init__(self, folder: Path) -> None:
        cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (folder / "CMakeCache.txt").read_text(), re.MULTILINE))
        self.folder = folder
        self.version: str = cache["CMAKE_PROJECT_VERSION"]
        self.environment = Path(cache["CMAKE_PREFIX_PATH"])
        compiler = cache["CMAKE_CXX_COMPILER"]
        self.toolchain = Path(compiler).parents[1]
        self.machine = run(compiler, "-dumpmachine").split("-")[0]
        self.strip, self.readelf = (run(compiler, f"-print-prog-name={name}").strip() for name in ("strip", "readelf"))


@dataclass(frozen=True)
class Bundle:
    root: Path
    originals: list[Path]  # The libraries, where they were copied from.
    glibc: int  # The minor version that it needs.


def needed(file: Path) -> list[str]:
    return [name for name in run("patchelf", "--print-needed", file).split() if not GLIBC.fullmatch(name)]


def find_libraries(program: Path, folder: Path) -> list[Path]:
    found: dict[str, Path] = {}
    pending = [*needed(program), ONNXRUNTIME]
    while pending:
        name = pending.pop()
        if name not in found:
            found[name] = folder / name
            if not found[name].exists():
                raise PackageError(f"{name} is not in {folder}; build with ./dev, whose environment has it")
            pending += needed(found[name])
    return sorted(found.values())


def glibc_needed(build: Build, file: Path) -> int:
    versions = re.findall(r"Name: GLIBC_2\.(\d+)", run(build.readelf, "--version-info", file))
    minor = max([OLDEST_GLIBC, *map(int, versions)])
    if minor > NEWEST_GLIBC:
        raise PackageError(f"{file.name} needs glibc 2.{minor}, which Ubuntu 18.04 lacks; pin an older build of it")
    return minor


def make_bundle(build: Build, root: Path) -> Bundle:
    run("cmake", "--install", build.folder, "--component", "program", "--prefix", root)
    originals = find_libraries(root / PROGRAM, build.environment / "lib")
    (root / LIBRARIES).mkdir(parents=True)
    search_paths = {root / PROGRAM: f"$ORIGIN/../{LIBRARIES}"}
    for library in originals:
        search_paths[shutil.copyfile(library, root / LIBRARIES / library.name)] = "$ORIGIN"
    for file, search_path in search_paths.items():
        run(build.strip, "--strip-unneeded", file)
        # RPATH, unlike RUNPATH, goes before LD_LIBRARY_PATH, where the user may have another libonnx or protobuf.
        run("patchelf", "--force-rpath", "--set-rpath", search_path, file)
    return Bundle(root, originals, max(glibc_needed(build, file) for file in search_paths))
