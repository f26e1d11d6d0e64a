"""Writes the kernel tables of ONNX Runtime and of its WebAssembly build into targets/parts/.

Each release is installed ready-built and asked to load a one-node model for every version of every standard op, in
every combination of element types. So a table also has what runs through inserted casts or through a function body,
which the release's own kernel list leaves out, and which old releases do not expose at all.
"""

import argparse
import sys
from pathlib import Path

from tools.harness.backends import BACKENDS, ONNXRUNTIMES
from tools.harness.install import HarnessError
from tools.ort_kernels.nodes import op_histories
from tools.ort_kernels.survey import survey
from tools.ort_kernels.table import entries, section

PARTS = Path(__file__).parents[2] / "targets/parts"
HEADER = ["# Written by `python -m tools.ort_kernels`. Do not edit.", "format = 1"]


def write_tables(fresh: bool) -> None:
    histories = op_histories()
    versions = [version for history in histories.values() for version in history]
    lines, before = HEADER.copy(), dict[str, str]()
    for backend in ONNXRUNTIMES:
        found = survey(backend, versions, fresh)
        now, header = entries(histories, found), f'version."{backend.target.removeprefix("onnxruntime-")}"'
        lines += ["", f"[{header}]  # {backend.version}", *section(found, now, before, f"{header}.kernels")]
        before = now
    (PARTS / "onnxruntime-kernels.toml").write_text("\n".join(lines) + "\n")

    found = survey(BACKENDS["onnxruntime-web-wasm"], versions, fresh)
    lines = HEADER + section(found, entries(histories, found), {}, "kernels")
    (PARTS / "onnxruntime-web-wasm-kernels.toml").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.ort_kernels", description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="ask again, although the answers are cached")
    try:
        write_tables(parser.parse_args().fresh)
    except HarnessError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
