import re

import pytest
from cases import FITS, TENSORRT

STRING = r'"(?:[^"\\\n]|\\.)*"'
RED, YELLOW, BLUE, WHITE = "#f9c5c0", "#ffe9a8", "#d6e8ff", "#ffffff"


def boxes(drawing):
    """The colour of each box, by the lines of its label."""
    found = re.findall(rf'^ +\w+ \[(?:shape=ellipse, )?label=({STRING}), fillcolor="(#\w+)"', drawing, re.MULTILINE)
    return {tuple(label[1:-1].split("\\n")): colour for label, colour in found}


def chain(length, op=lambda i: "Relu"):
    return "\n".join(f"t{i + 1} = {op(i)}(t{i})" for i in range(length))


@pytest.mark.parametrize(("command", "code"), [(("check",), 1), (("convert",), 1), (("split", "-o", "parts"), 0)])
def test_runs_are_collapsed_and_what_matters_is_coloured(onnxfit, command, code):
    graph = f"(float[4] t0) => (int64[1, n] y) {{ {chain(50)} scores = HardSwish(t50) y = NonZero(scores) }}"
    drawing = onnxfit(*command, onnxfit.model(graph, opset=14), *TENSORRT, "--format", "dot", code=code).stdout
    assert {label[:2]: colour for label, colour in boxes(drawing).items()} == {
        ("t0", "float[4]"): WHITE,
        ("50 nodes", "50 Relu"): WHITE,
        ("HardSwish", "scores"): YELLOW,
        ("scores", "float[4]"): BLUE,
        ("NonZero", "y"): RED,
        ("y", "int64[1, n]"): WHITE,
    }
    assert drawing.count("subgraph cluster_") == 2
    assert sorted(re.findall(r"(\w+) -> (\w+)", drawing)) == sorted(
        [("in0", "n0"), ("n0", "n1"), ("n1", "cut0"), ("cut0", "n2"), ("n2", "out0")]
    )


def test_a_thousand_blockers_still_make_a_small_picture(onnxfit):
    graph = f"(float[4] t0) => (float[4] t2000) {{ {chain(2000, lambda i: ('Relu', 'MyOp')[i % 2])} }}"
    onnxfit("check", onnxfit.model(graph), *TENSORRT, "--report", "graph.dot", code=1)
    found = boxes(onnxfit.read("graph.dot").decode())
    assert len(found) < 10 and RED in found.values()


def test_a_name_stays_text(onnxfit):
    def edit(model):
        model.graph.node[0].name = '"]; x -> y; \\N &lt;\n\x1b\\'

    drawing = onnxfit("check", onnxfit.model(FITS, edit=edit), *TENSORRT, "--format", "dot").stdout
    assert "\x1b" not in drawing and "&amp;lt;" in drawing and "\\\\N" in drawing
    bare = re.sub(STRING, "", drawing)
    assert '"' not in bare and re.findall(r"\w+ -> \w+", bare) == ["in0 -> n0", "n0 -> out0"]
