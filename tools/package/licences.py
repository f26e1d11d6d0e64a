"""Copies the licences of what is bundled or compiled in, from the conda packages that it came in."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from tools.package import PackageError
from tools.package.bundle import Build, Bundle

FOLDER = "share/doc/onnxfit/third-party"
HEADER_ONLY = {"cli11", "nlohmann_json", "tomlplusplus"}


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: frozenset[str]
    unpacked: Path  # In conda's cache. Most packages keep their licences only there.

    def read(self, name: str) -> str:
        if not (self.unpacked / name).is_file():
            raise PackageError(
                f"{self.unpacked / name} is missing, perhaps since conda's cache was cleaned; "
                "delete the environment (see ONNXFIT_CACHE in ./dev help), so that it is fetched again"
            )
        return (self.unpacked / name).read_text()


def installed(environment: Path) -> list[Package]:
    records = (json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json")))
    return [
        Package(r["name"], r["version"], r.get("license", ""), frozenset(r["files"]), Path(r["extracted_package_dir"]))
        for r in records
    ]


def shipped(build: Build, bundle: Bundle) -> list[Package]:
    packages = installed(build.environment)
    files = {f"lib/{library.resolve().name}" for library in bundle.originals}
    if strays := files.difference(*(package.files for package in packages)):
        raise PackageError(f"No conda package holds {', '.join(sorted(strays))}, so the licence is unknown")
    return [package for package in packages if package.name in HEADER_ONLY or package.files & files]


def write_licences(build: Build, bundle: Bundle) -> None:
    index = ["onnxfit includes these, as built by conda-forge. Each has its licence in the folder of its name.", ""]
    for package in shipped(build, bundle):
        about = json.loads(package.read("info/about.json"))
        index.append(f"{package.name} {package.version} ({package.licence}), source at {about['home']}")
        folder = bundle.root / FOLDER / package.name
        sources = [path for part in ("info", "share") if (path := package.unpacked / part / "licenses").is_dir()]
        if not sources:
            raise PackageError(f"{package.unpacked} has no licence file")
        for source in sources:
            shutil.copytree(source, folder, dirs_exist_ok=True)
        if package.licence.startswith("GPL-3.0"):
            # GCC's runtime comes only with the text of its exception. The linker's package has the licence itself.
            linker = next(each for each in installed(build.toolchain) if each.name.startswith("ld_impl"))
            (folder / "COPYING3").write_text(linker.read("info/licenses/COPYING3"))
    (bundle.root / FOLDER / "README").write_text("\n".join(index) + "\n")
