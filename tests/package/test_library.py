import re

import pytest

from . import BUILD, MOVENET, ROOT, convert_movenet, need, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and moved to another."""
    folder = tmp_path_factory.mktemp("library")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.mark.parametrize("compiler", ["g++", "/usr/bin/g++"], ids=["ours", "the system's"])
def test_the_example_builds_and_does_what_the_program_does(prefix, compiler, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={need(compiler)}", "-GNinja"]
    run("cmake", "-S", ROOT / "examples/library", "-B", tmp_path, *options)
    run("cmake", "--build", tmp_path)
    fit = [tmp_path / "fit", MOVENET / "model.onnx"]

    printed = run(*fit, "tensorrt-7.2", "fitted.onnx", cwd=tmp_path, env={}).stdout
    assert "fixable: TensorRT 7.2 has no GatherND" in printed and "same numbers on ONNX Runtime" in printed
    convert_movenet(prefix / "bin/onnxfit", folder=tmp_path)
    assert (tmp_path / "fitted.onnx").read_bytes() == (tmp_path / "out.onnx").read_bytes()
    # Code 2 shows that the exception was caught by its type.
    assert "tensorflow" in run(*fit, "tensorflow", "fitted.onnx", cwd=tmp_path, env={}, code=2).stderr


def test_just_what_the_headers_declare_is_exported(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/onnxfit/*.h"))
    declared = re.findall(r"^\w[\w:<>]* (\w+)\(", headers, re.MULTILINE)
    declared += re.findall(r"^class (\w+Error)", headers, re.MULTILINE)
    [library] = prefix.glob("lib*/libonnxfit.so")
    nm = run("g++", "-print-prog-name=nm").stdout.strip()
    symbols = run(nm, "--dynamic", "--defined-only", "--demangle", "--just-symbols", library).stdout.splitlines()
    exported = [re.sub(r"^(typeinfo for )?onnxfit::(\w+).*", r"\2", symbol) for symbol in symbols]
    assert "convert" in exported and sorted(exported) == sorted(declared)
