"""Writes the kernel tables of ONNX Runtime and of its WebAssembly build into targets/.

Each release is installed ready-built and asked to load a one-node model for every version of every standard op, in
every combination of element types. So a table also has what runs through inserted casts or through a function body,
which the release's own kernel list leaves out, and which old releases do not expose at all. That list is
only used for the com.microsoft ops.
"""

import argparse
import json
import sys
from pathlib import Path

from tools.harness.backends import BACKENDS, ONNXRUNTIMES, python_with_onnxruntime
from tools.harness.install import HarnessError, execute
from tools.ort_kernels.nodes import op_histories
from tools.ort_kernels.survey import survey
from tools.ort_kernels.table import contrib_entries, entries, section

TARGETS = Path(__file__).parents[2] / "targets"
HEADER = ["# Written by `python -m tools.ort_kernels`. Do not edit.", "format = 1"]
FAMILY = ['title = "ONNX Runtime"', 'description = "ONNX Runtime on the CPU"', 'extends = "parts/onnxruntime-limits"']


def write_tables(fresh: bool) -> None:
    histories = op_histories()
    versions = [version for history in histories.values() for version in history]
    lines, before = HEADER + FAMILY, dict[str, str]()
    for backend in ONNXRUNTIMES:
        found = survey(backend, versions, fresh)
        registered = execute(*python_with_onnxruntime(backend.version), Path(__file__).with_name("contrib.py"))
        now = entries(histories, found) | contrib_entries(json.loads(registered))
        header = f'version."{backend.target.removeprefix("onnxruntime-")}"'
        lines += ["", f"[{header}]  # {backend.version}", *section(found, now, before, f"{header}.kernels")]
        before = now
    (TARGETS / "onnxruntime.toml").write_text("\n".join(lines) + "\n")

    found = survey(BACKENDS["onnxruntime-web-wasm"], versions, fresh)
    lines = HEADER + section(found, entries(histories, found), {}, "kernels")
    (TARGETS / "parts/onnxruntime-web-wasm-kernels.toml").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.ort_kernels", description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="ask again, although the answers are cached")
    try:
        write_tables(parser.parse_args().fresh)
    except HarnessError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
