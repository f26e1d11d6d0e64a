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


def includes(folder):
    for path in folder.rglob("*"):
        if path.suffix in (".h", ".cpp"):
            yield from ((path, used) for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE))


@pytest.mark.parametrize("layer", sorted(FOLDERS))
def test_a_layer_includes_only_what_it_links_and_stands_below_that_in_the_table(layer):
    allowed = {layer, "onnxfit", *linked(layer)}
    assert [(str(path), used) for path, used in includes(FOLDERS[layer]) if used not in allowed] == []
    table = re.findall(r"^\| `(?:src/)?(\w+)/`", read("docs/architecture.md"), re.MULTILINE)
    assert linked(layer) <= set(table[: table.index(layer)])


def test_the_public_headers_include_no_internal_one():
    assert {used for _, used in includes(ROOT / "include")} == {"onnxfit"}
