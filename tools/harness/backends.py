"""The real backends, and how to start the runner of each."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools.harness.install import conda_python, node_package, program, wheel

RUNNERS = Path(__file__).with_name("runners")
ONNXJS = ("onnxjs", "0.1.8")
ONNXRUNTIME_WEB = ("onnxruntime-web", "1.31.1")
TENSORRT_RTX = "1.7.1.116"
# The last patch of each release.
ONNXRUNTIME_RELEASES = (
    *("1.7.2", "1.8.1", "1.9.0", "1.10.0", "1.11.1", "1.12.1", "1.13.1", "1.14.1", "1.15.1", "1.16.3", "1.17.3"),
    *("1.18.1", "1.19.2", "1.20.1", "1.21.1", "1.22.1", "1.23.2", "1.24.4", "1.25.1", "1.26.0", "1.27.0", "1.28.0"),
    *("1.29.0", "1.30.0", "1.31.1", "1.32.0"),
)

Command = list[str | Path]


@dataclass(frozen=True)
class Backend:
    target: str  # The built-in target that describes it.
    version: str
    command: Callable[[], Command]  # Installs what is missing.
    narrows_int64: bool = False  # It is fed 32 bits where a model declares 64.
    builds_only: bool = False  # It cannot run here, so a model passes if it is accepted.
    optimises: bool = False  # It has a graph optimiser, so a model must pass both with that and without.


def node() -> str:
    return program("node", hint="Run this through `./dev exec`.")


def under_node(package: tuple[str, str], provider: str) -> Command:
    return [node(), "--max-old-space-size=2048", RUNNERS / "node.js", node_package(*package), provider]


def chromium() -> str:
    hint = "Install it with your system's package manager: on Debian, `apt-get install chromium`."
    return program("chromium", "chromium-browser", "google-chrome", hint=hint)


def in_browser(package: tuple[str, str], bundle: str) -> Command:
    return [node(), RUNNERS / "browser.js", chromium(), node_package(*package) / "dist" / bundle, package[0]]


def python_with_onnxruntime(version: str) -> Command:
    if version == "1.7.2":  # This patch has no wheel.
        return [conda_python("python=3.7", "numpy=1.21", "onnxruntime=1.7.2")]
    if int(version.split(".")[1]) < 15:
        python = conda_python("python=3.7", "numpy=1.21", "pip")
    else:
        python = conda_python("python=3.11", "numpy=1.26", "pip")
    return ["env", f"PYTHONPATH={wheel(python, 'onnxruntime', version)}", python]


def tensorrt_rtx_command() -> Command:
    python = conda_python("python=3.11", "numpy=1.26", "pip")
    folders = [wheel(python, f"tensorrt-rtx-cu13-{part}", TENSORRT_RTX) for part in ("libs", "bindings")]
    return ["env", f"PYTHONPATH={':'.join(map(str, folders))}", python, RUNNERS / "rtx.py"]


def onnxruntime(version: str) -> Backend:
    target = f"onnxruntime-{version.rpartition('.')[0]}"
    return Backend(target, version, lambda: [*python_with_onnxruntime(version), RUNNERS / "ort.py"], optimises=True)


ONNXRUNTIMES = [onnxruntime(version) for version in ONNXRUNTIME_RELEASES]
BACKENDS = {
    backend.target: backend
    for backend in (
        Backend("onnxjs-cpu", ONNXJS[1], lambda: under_node(ONNXJS, "cpu"), narrows_int64=True),
        Backend("onnxjs-wasm", ONNXJS[1], lambda: under_node(ONNXJS, "wasm"), narrows_int64=True),
        Backend("onnxjs-webgl", ONNXJS[1], lambda: in_browser(ONNXJS, "onnx.min.js"), narrows_int64=True),
        Backend(
            "onnxruntime-web-wasm", ONNXRUNTIME_WEB[1], lambda: under_node(ONNXRUNTIME_WEB, "wasm"), optimises=True
        ),
        Backend(
            "onnxruntime-web-webgl",
            ONNXRUNTIME_WEB[1],
            lambda: in_browser(ONNXRUNTIME_WEB, "ort.webgl.min.js"),
            narrows_int64=True,
        ),
        *ONNXRUNTIMES,
        Backend("tensorrt-rtx", TENSORRT_RTX, tensorrt_rtx_command, builds_only=True),
    )
}

# The ONNX Runtime of the build environment. It stands in where a target has no backend of its own.
STAND_IN = Backend("onnxruntime", "environment", lambda: [sys.executable, RUNNERS / "ort.py"])
