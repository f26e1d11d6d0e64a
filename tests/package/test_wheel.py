import os
import sys

import pytest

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


def test_building_without_conda_says_what_is_needed(venv, tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("bash", "dirname", "cksum", "cut", "rm"):
        (tmp_path / "bin" / program).symlink_to(need(program))
    env = {**os.environ, "PATH": tmp_path / "bin", "ONNXFIT_CACHE": tmp_path / "cache"}
    done = pip(venv, "install", "--no-index", ROOT, env=env, code=1)
    assert "needs micromamba, mamba or conda" in done.stderr and "installs without building" in done.stderr
