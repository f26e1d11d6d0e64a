"""Measures the releases of a backend with onnxfit.probe, and writes its built-in target file.

targets/NAME.toml extends targets/parts/NAME-known.toml, which is written by hand: what a report says of the backend,
and the limits that the probe cannot find or put into words. The trials are kept, so a second run is quick.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from onnxfit.probe.base import Base
from onnxfit.probe.journal import Journal
from onnxfit.probe.measure import ROUNDS, Measurement
from onnxfit.probe.program import Onnxfit
from onnxfit.probe.runner import Backend
from onnxfit.probe.table import Table
from onnxfit.probe.writing import target_file
from tools.harness.backends import PROBED
from tools.harness.conformance import conformance
from tools.harness.install import CACHE, HarnessError

ROOT = Path(__file__).resolve().parents[1]
# The effort for each. The NPUs' compilers take ten times as long over a model.
EFFORTS = {"mnn": 12, "openvino": 12, "qnn-htp": 8, "rknn": 8}


def measure(name: str, backend: Backend, args: argparse.Namespace) -> Table:
    version = backend.target.removeprefix(name).lstrip("-")
    journal = Journal(CACHE / "trials" / backend.target, backend.version)
    known = journal.folder / "known.toml"
    known.write_text(
        f"extends = '{ROOT}/targets/parts/{name}-known.toml'\n" + f"version = '{version}'\n" * bool(version)
    )
    base = Base(Onnxfit(args.onnxfit), str(known), version)
    is_chosen = not args.release or version in args.release
    models = (args.models or [ROOT / "models", ROOT / "tests/exports", conformance()]) if is_chosen else []
    print(backend.target, file=sys.stderr)
    measurement = Measurement(replace(backend, seconds=30), journal, base, ["*"], EFFORTS[name], models, args.rounds)
    return measurement.run(lambda _: None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.tables", description=__doc__)
    parser.add_argument("name", choices=EFFORTS)
    parser.add_argument("--models", type=Path, action="append", help="in place of our exports and conformance cases")
    parser.add_argument("--release", action="append", help="run whole models only on this one")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    args = parser.parse_args()
    name = args.name
    releases = {each.target.removeprefix(name).lstrip("-"): each for each in PROBED if each.target.startswith(name)}
    tables = {version: measure(name, backend, args) for version, backend in releases.items()}
    remark = f"Written by `python -m tools.tables {name}`. Put changes into parts/{name}-known.toml."
    (ROOT / f"targets/{name}.toml").write_text(target_file({"extends": f"parts/{name}-known"}, tables, remark))


if __name__ == "__main__":
    try:
        main()
    except (HarnessError, OSError) as error:
        sys.exit(str(error))
