import os
import shutil
import sys

import pytest

from tools.package.licences import installed

from . import IN_CI, MOVENET, ROOT, convert_movenet, need, run

USE = """
import sys, onnxfit
report = onnxfit.convert(sys.argv[1], target="tensorrt-7.2", output="fitted.onnx").report
print(report.verification.status, onnxfit.check("fitted.onnx", target="tensorrt-7.2").status)
"""


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    return tmp_path / "venv"


def pip(venv, *arguments, **how):
    return run(sys.executable, "-m", "pip", "--python", venv / "bin/python", *arguments, cwd=venv, **how)


def assert_works(venv):
    convert_movenet(venv / "bin/onnxfit", folder=venv)
    convert_movenet(venv / "bin/python", "-m", "onnxfit", folder=venv)
    assert run(venv / "bin/python", "-c", USE, MOVENET / "model.onnx", cwd=venv, env={}).stdout == "passed fits\n"


def test_the_wheel_works_by_itself_and_uninstalls(wheel, venv):
    assert "manylinux_2_17" in wheel.name
    pip(venv, "install", "--no-index", wheel)
    assert_works(venv)
    pip(venv, "uninstall", "--yes", "onnxfit")
    assert [path for path in venv.rglob("*") if "onnx" in path.name and path.suffix != ".onnx" and path.is_file()] == []


@pytest.mark.skipif(not IN_CI, reason="it builds the last commit, which only in CI is sure to be in ccache")
def test_a_git_url_installs(venv):
    pip(venv, "install", "--no-index", "--no-cache-dir", f"git+{ROOT.as_uri()}", timeout=3600)
    assert_works(venv)


@pytest.fixture
def without_conda(tmp_path):
    """The variables of a machine that has nothing but the basic programs, and has never built onnxfit."""
    (tmp_path / "bin").mkdir()
    for program in ("bash", "dirname", "cksum", "cut", "rm", "sed", "touch"):
        (tmp_path / "bin" / program).symlink_to(need(program))
    return {**os.environ, "PATH": str(tmp_path / "bin"), "ONNXFIT_CACHE": tmp_path / "cache"}


def test_without_conda_python_makes_the_environment(without_conda, tmp_path):
    (tmp_path / "bin/python3").symlink_to(sys.executable)
    (tmp_path / "tools").symlink_to(ROOT / "tools")
    shutil.copy(ROOT / "dev", tmp_path)
    (tmp_path / "environment.yml").write_text("channels:\n  - conda-forge\ndependencies:\n  # One\n  - ninja=1 # Two\n")
    assert run("bash", tmp_path / "dev", "exec", "ninja", "--version", env=without_conda).stdout.startswith("1.")
    [environment] = (tmp_path / "cache").glob("env-*")
    [ninja] = [package for package in installed(environment) if package.name == "ninja"]
    assert "home" in ninja.read("info/about.json")  # Packaging needs that of each.


def test_a_build_that_can_fetch_nothing_says_why(without_conda, venv):
    env = {**without_conda, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""}
    done = pip(venv, "install", ROOT, env=env, code=1)
    assert "could not fetch py-rattler" in done.stderr and "installs without building" in done.stderr
