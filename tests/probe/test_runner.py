"""The table that comes out blocks each planted fault, also in models that were not tried, and nothing else."""

from pathlib import Path

import pytest

from . import check, probe, save

FLAWED = Path(__file__).with_name("flawed.py")
OPS = "Abs,Elu,Neg,Relu,Round,Selu,Sub,Transpose"
CHAIN = "(float[3, 5] x) => (float[3, 5] y) { a = Relu(x) b = Sub(a, x) c = Abs(b) d = Neg(c) y = Sub(x, d) }"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with a space")
    model = save(folder / "chain.onnx", CHAIN.replace("Relu(x)", "Elu(x)").replace("Sub(a, x)", "Neg(a)"))
    probe("--runner", FLAWED, "--ops", OPS, "--timeout", 3, "--models", model, "-o", folder / "flawed.toml")
    return folder / "flawed.toml"


@pytest.mark.parametrize(
    ("graph", "is_silent"),
    [
        ("(float[7] x) => (float[7] y) { y = Selu(x) }", False),
        ("(int32[7] x) => (int32[7] y) { y = Abs(x) }", False),
        ("(float16[7] x) => (float16[7] y) { y = Elu(x) }", False),
        ("(float[3, 3, 3, 3, 3] x) => (float[3, 3, 3, 3, 3] y) { y = Transpose(x) }", False),
        ("(float[5, 7] x) => (float[5, 7] y) <float c = {3}> { y = Sub(c, x) }", True),
        ("(float[1, 9, 1] x) => (float[1, 9, 1] y) { y = Round(x) }", True),
        (CHAIN, True),
    ],
)
def test_a_fault_blocks(table, graph, is_silent):
    [blocker] = check(table, graph)["blockers"]
    assert blocker["silently_wrong"] == is_silent


@pytest.mark.parametrize(
    "graph",
    [
        "(float[7] x) => (float[7] y) { a = Neg(x) b = Abs(a) y = Elu(b) }",
        "(float[3, 3, 3, 3] x) => (float[3, 3, 3, 3] y) { y = Transpose(x) }",
        "(float[5, 7] x) => (float[5, 7] y) <float c = {3}> { y = Sub(x, c) }",
        "(int32[5, 7] x, int32[7] z) => (int32[5, 7] y) { y = Sub(z, x) }",
    ],
)
def test_what_works_fits(table, graph):
    assert check(table, graph)["status"] == "fits"


def test_the_newest_opset_is_found(table):
    graph = "(float[7] x) => (float[7] y) { y = Relu(x) }"
    assert check(table, graph, 17)["status"] == "fits"
    assert [blocker["code"] for blocker in check(table, graph, 18)["blockers"]] == ["opset"]


def test_each_condition_is_the_simplest(table):
    conditions = {line.partition(" = ")[2] for line in table.read_text().splitlines() if line.startswith("when")}
    assert {'"in0.stored"', '"in0.rank > 4"', "\"in0.producer == 'Abs'\""} <= conditions


def test_what_is_known_is_not_explained_again(tmp_path):
    known = tmp_path / "known.toml"
    known.write_text('ops = ["*"]\n[[limit]]\nid = "order"\nops = ["Sub"]\nnot_stored = "in0"\nmessage = "No."\n')
    probe("--runner", FLAWED, "--ops", "Sub,Selu", "--extends", "known.toml", "-o", "more.toml", cwd=tmp_path)
    swapped = "(float[5] x) => (float[5] y) <float c = {3}> { a = Sub(c, x) y = Selu(a) }"
    assert {blocker["code"] for blocker in check(tmp_path / "more.toml", swapped)["blockers"]} == {
        "order",
        "unsupported-op",
    }
