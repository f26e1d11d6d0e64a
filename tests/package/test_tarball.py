import re
import shutil
import sys
from pathlib import Path

import onnx
import onnxruntime

from tools.package.bundle import Build

from . import BUILD, ROOT, convert_movenet, run


def test_it_verifies_on_glibc_2_17_and_loads_nothing_else(unpacked, tmp_path):
    glibc = Path(run("g++", "-print-sysroot").stdout.strip()).resolve() / "lib64"
    # That loader, if run as a command, mishandles copy relocations.
    (tmp_path / "libexec").symlink_to(unpacked / "libexec")
    program = shutil.copytree(unpacked / "bin", tmp_path / "bin") / "onnxfit"
    run("patchelf", "--set-interpreter", glibc / "ld-2.17.so", program)
    done = convert_movenet(program, folder=tmp_path, env={"LD_DEBUG": "libs", "LD_LIBRARY_PATH": str(glibc)})
    loaded = [Path(path).resolve() for path in re.findall(r"calling init: (.+)", done.stderr)]
    assert unpacked / "libexec/onnxfit/libonnxruntime.so.1" in loaded
    assert {path.parent for path in loaded} - {program.parent} == {glibc, unpacked / "libexec/onnxfit"}


def test_it_runs_through_a_link_and_despite_the_users_libraries(unpacked, tmp_path):
    (tmp_path / "onnxfit").symlink_to(unpacked / "bin/onnxfit")
    for library in (unpacked / "libexec/onnxfit").iterdir():
        (tmp_path / library.name).write_text("another version")
    convert_movenet(tmp_path / "onnxfit", folder=tmp_path, env={"LD_LIBRARY_PATH": str(tmp_path)})


def test_only_verification_loads_onnx_runtime(unpacked):
    model = ROOT / "models/gathernd-seed-tf2onnx18/model.onnx"
    trace = run(unpacked / "bin/onnxfit", "check", model, "-t", "tensorrt-7.2", env={"LD_DEBUG": "libs"}, code=1).stderr
    assert "libonnx.so" in trace and "libonnxruntime" not in trace


def test_it_does_not_fall_back_on_the_build_environment(unpacked, tmp_path):
    copy = shutil.copytree(unpacked, tmp_path / "copy", ignore=shutil.ignore_patterns("libonnxruntime*"))
    assert sys.prefix not in run(copy / "bin/onnxfit", "--version", env={"LD_DEBUG": "libs"}).stderr


def test_the_version_names_what_is_bundled(unpacked):
    assert run(unpacked / "bin/onnxfit", "--version", env={}).stdout.splitlines() == [
        f"onnxfit {Build(BUILD).version}",
        f"libonnx {onnx.__version__}, up to opset {onnx.defs.onnx_opset_version()}",
        f"ONNX Runtime {onnxruntime.__version__}",
    ]


def test_the_licences_come_along(unpacked):
    folder = unpacked / "share/doc/onnxfit"
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    phrases = {
        "libonnx": "Apache License",
        "onnxruntime-cpp": "MIT License",
        "libprotobuf": "Google",
        "libabseil": "Apache License",
        "cli11": "CLI11",
        "miniz": "Rich Geldreich",
        "libstdcxx": "GNU GENERAL PUBLIC LICENSE",
        "libgcc": "GCC RUNTIME LIBRARY EXCEPTION",
    }
    for package, phrase in phrases.items():
        files = (path for path in (folder / "third-party" / package).rglob("*") if path.is_file())
        assert any(phrase in path.read_text() for path in files), package
        assert f"\n{package} " in (folder / "third-party/README").read_text()
