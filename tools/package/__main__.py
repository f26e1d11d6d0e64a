"""Writes the tarball and the wheel, and prints their paths."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.package import PackageError
from tools.package.archives import write_tarball, write_wheel
from tools.package.bundle import Build, make_bundle
from tools.package.licences import write_licences

WRITERS = {"tarball": write_tarball, "wheel": write_wheel}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, which ./dev fills in")
    parser.add_argument("--output", type=Path, required=True, metavar="FOLDER", help="./dev's default is dist/")
    parser.add_argument("--only", choices=WRITERS)
    args = parser.parse_args()

    build = Build(args.build)
    args.output.mkdir(parents=True, exist_ok=True)
    # Beside the output, so that a finished file is renamed into place.
    with tempfile.TemporaryDirectory(dir=args.output, prefix=".") as name:
        scratch = Path(name).resolve()
        bundle = make_bundle(build, scratch / "bundle")
        write_licences(build, bundle)
        for kind in [args.only] if args.only else WRITERS:
            path = WRITERS[kind](build, bundle, scratch)
            print(path.replace(args.output / path.name))


if __name__ == "__main__":
    try:
        main()
    except (PackageError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Cannot make the packages: {error}")
