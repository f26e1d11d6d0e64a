"""Writes the kernel tables of ONNX Runtime and of its WebAssembly build into targets/.

Each release is installed ready-built and asked to load a one-node model for every version of every standard op, in
every combination of element types. So a table also has what runs through inserted casts or through a function body,
which the release's own kernel list leaves out, and which old releases do not expose at all. It is asked about
its own com.microsoft ops likewise, and also which inputs and attributes they have.
"""

import argparse
import sys
from pathlib import Path

from tools.harness.backends import BACKENDS, ONNXRUNTIMES
from tools.harness.install import HarnessError
from tools.ort_kernels.contrib import Form, ask_contrib, catalogue
from tools.ort_kernels.nodes import op_histories
from tools.ort_kernels.signatures import signature_limits
from tools.ort_kernels.survey import survey
from tools.ort_kernels.table import contrib_entries, entries, plugin_lines, section

TARGETS = Path(__file__).parents[2] / "targets"
HEADER = ["# Written by `python -m tools.ort_kernels`. Do not edit.", "format = 1"]
FAMILY = ['title = "ONNX Runtime"', 'description = "ONNX Runtime on the CPU"', 'extends = "parts/onnxruntime-limits"']


def write(name: str, lines: list[str]) -> None:
    (TARGETS / name).write_text("\n".join(lines) + "\n")


def write_tables(fresh: bool) -> None:
    histories, contrib_ops = op_histories(), catalogue()
    versions = [version for history in histories.values() for version in history]
    lines, before, releases = HEADER + FAMILY, dict[str, str](), list[dict[str, Form]]()
    for backend in ONNXRUNTIMES:
        found, forms = survey(backend, versions, fresh), ask_contrib(backend, contrib_ops)
        now = entries(histories, found) | contrib_entries(forms)
        header = f'version."{backend.target.removeprefix("onnxruntime-")}"'
        lines += ["", f"[{header}]  # {backend.version}", *plugin_lines(forms, releases[-1] if releases else ())]
        lines += section(found, now, before, f"{header}.kernels")
        before = now
        releases.append(forms)
    write("onnxruntime.toml", lines)
    write("parts/onnxruntime-signatures.toml", HEADER + signature_limits(releases))

    web = BACKENDS["onnxruntime-web-wasm"]
    found, forms = survey(web, versions, fresh), ask_contrib(web, contrib_ops)
    kernels = section(found, entries(histories, found) | contrib_entries(forms), {}, "kernels")
    write("parts/onnxruntime-web-wasm-kernels.toml", HEADER + plugin_lines(forms) + kernels)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.ort_kernels", description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="ask again, although the answers are cached")
    try:
        write_tables(parser.parse_args().fresh)
    except HarnessError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
