"""The real backends, and how to start the runner of each."""

import sys
from dataclasses import replace
from pathlib import Path

from onnxfit.probe.backends import built_in
from onnxfit.probe.runner import Backend, Command
from tools.harness.install import conda_python, node_package, program, wheel

RUNNERS = Path(__file__).with_name("runners")
ONNXJS = ("onnxjs", "0.1.8")
ONNXRUNTIME_WEB = ("onnxruntime-web", "1.31.1")
TENSORRT_RTX = "1.7.1.116"
PACKAGING = "packaging==25.0"
# The last patch of each release.
ONNXRUNTIME_RELEASES = (
    *("1.7.2", "1.8.1", "1.9.0", "1.10.0", "1.11.1", "1.12.1", "1.13.1", "1.14.1", "1.15.1", "1.16.3", "1.17.3"),
    *("1.18.1", "1.19.2", "1.20.1", "1.21.1", "1.22.1", "1.23.2", "1.24.4", "1.25.1", "1.26.0", "1.27.0", "1.28.0"),
    *("1.29.0", "1.30.0", "1.31.1", "1.32.0"),
)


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


def python_with(conda: str, wheels: str) -> Command:
    """No wheel brings its dependencies, which keeps CUDA and the makers' telemetry clients out."""
    python = conda_python(*conda.split(), "pip")
    folders = [wheel(python, *pin.split("==")) for pin in wheels.split()]
    return ["env", f"PYTHONPATH={':'.join(map(str, folders))}", python]


def probed(runner: str, target: str, package: str, conda: str = "python=3.11 numpy=1.26", more: str = "") -> Backend:
    """A backend that has its runner in onnxfit.probe."""
    return built_in(runner, target, package.partition("==")[2], lambda: python_with(conda, f"{package} {more}"))


def opencv(release: str, version: str, conda: str = "python=3.11 numpy=1.26") -> Backend:
    backend = probed(f"opencv{version[0]}", f"opencv-{release}", f"opencv-python-headless=={version}", conda)
    return replace(backend, only_float32=version.startswith("4."))


def rknn(release: str, version: str) -> Backend:
    """It calls ONNX Runtime while it builds, so that package's version decides some refusals."""
    wheels = (
        "protobuf==4.25.4 onnx==1.16.1 onnxruntime==1.19.2 psutil==7.2.2 ruamel.yaml==0.19.1 scipy==1.13.1 "
        f"tqdm==4.70.2 {PACKAGING} flatbuffers==25.2.10 opencv-python-headless==4.10.0.84 "
        "fast-histogram==0.14 setuptools==79.0.1"
    )
    conda = "python=3.12 pytorch-cpu=2.4.0 numpy=1.26"
    return probed("rknn", f"rknn-{release}", f"rknn-toolkit2=={version}", conda, wheels)


PROBED = [
    opencv("4.5.4", "4.5.4.60", "python=3.10 numpy=1.26"),
    opencv("4.6", "4.6.0.66"),
    opencv("4.8", "4.8.1.78"),
    opencv("4.10", "4.10.0.84"),
    opencv("4.12", "4.12.0.88"),
    opencv("4.14", "4.14.0.94"),
    opencv("5.1", "5.1.0.95", "python=3.11 numpy=2.4"),
    probed("mnn", "mnn-3.6", "mnn==3.6.1"),
    probed("openvino", "openvino-2022.3", "openvino==2022.3.2", "python=3.10 numpy=1.23"),
    probed("openvino", "openvino-2024.6", "openvino==2024.6.0", more=PACKAGING),
    probed("qnn", "qnn-htp", "onnxruntime-qnn==2.7.0", "python=3.11 numpy=2.4", f"onnxruntime==1.32.0 {PACKAGING}"),
    rknn("2.3", "2.3.2"),
    rknn("2.5", "2.5.0"),
    probed("tract", "tract", "tract==0.23.9"),  # It has no built-in target.
]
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
        *PROBED,
        Backend("tensorrt-rtx", TENSORRT_RTX, tensorrt_rtx_command, builds_only=True),
    )
}

# The ONNX Runtime of the build environment. It stands in where a target has no backend of its own.
STAND_IN = Backend("onnxruntime", "environment", lambda: [sys.executable, RUNNERS / "ort.py"])
