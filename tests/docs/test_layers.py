"""Dependencies between folders point one way, as docs/architecture.md says."""

import re

import pytest

from . import ROOT, read

FOLDERS = {
    path.parent.name: path.parent for path in (*ROOT.glob("src/*/CMakeLists.txt"), ROOT / "passes/CMakeLists.txt")
}


def linked(layer):
    """The layers that CMake links it to, directly or not."""
    named = re.findall(r"\bonnxfit_(\w+)", (FOLDERS[layer] / "CMakeLists.txt").read_text())
    direct = set(named) & set(FOLDERS) - {layer}
    return direct.union(*map(linked, direct))


def find(pattern, folder):
    for path in folder.rglob("*"):
        if path.suffix in (".h", ".cpp"):
            yield from ((path, found) for found in re.findall(pattern, path.read_text(), re.MULTILINE))


def includes(folder):
    return find(r'^#include "(\w+)/', folder)


@pytest.mark.parametrize("layer", sorted(FOLDERS))
def test_a_layer_includes_only_what_it_links_and_stands_below_that_in_the_table(layer):
    allowed = {layer, "onnxfit", *linked(layer)}
    assert [(str(path), used) for path, used in includes(FOLDERS[layer]) if used not in allowed] == []
    table = re.findall(r"^\| `(?:src/)?(\w+)/`", read("docs/architecture.md"), re.MULTILINE)
    assert linked(layer) <= set(table[: table.index(layer)])


def test_the_public_headers_include_no_internal_one():
    assert {used for _, used in includes(ROOT / "include")} == {"onnxfit"}


# The headers of standard C++ have no extension, so any other that is not of these libraries is the system's.
LIBRARIES = r"(?:absl|CLI|google|nlohmann|onnx|spdlog|toml\+\+)/|mimalloc|miniz|onnxruntime_"
SYSTEM = (
    rf"^#include <(?!{LIBRARIES})(?:.*\.h|csignal)>"
    r'|^#include "platform/\w+/'
    r'|"/(?:proc|sys|dev)\b'
    # These come with the standard's headers too, on Linux.
    r"|\b(?:SIG[A-Z]{3,}|[sg]etenv|strsignal|strn?casecmp|fileno|popen|realpath|mk[sd]temp|ssize_t|pid_t|M_PI)\b"
)


def test_only_the_linux_folder_calls_the_system():
    found = [each for folder in ("include", "src", "passes") for each in find(SYSTEM, ROOT / folder)]
    assert found and [(path, text) for path, text in found if path.parent != ROOT / "src/platform/linux"] == []
