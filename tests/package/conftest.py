import sys

import pytest

from . import BUILD, ROOT, run


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "tools.package", BUILD, "--output", folder, cwd=ROOT)
    return folder


@pytest.fixture(scope="session")
def unpacked(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("any folder")
    [tarball] = dist.glob("*.tar.gz")
    run("tar", "-xf", tarball, "-C", folder, "--strip-components=1")
    return folder


@pytest.fixture(scope="session")
def wheel(dist):
    [path] = dist.glob("*.whl")
    return path
