"""Reading the user's own rules: where files can be named, how they may be saved, and what is said of a faulty one."""

import json
import re
import shutil

import pytest
from own_rules import ACME, SNAKE, STANDARD, X, applied, computes, model, rules, snake

TOP = "format = 1\n"


def op(body, signature="(x) => (y)"):
    """The header is on line 2, the name on line 3, and the body starts on line 4."""
    return f"{TOP}{ACME}Op {signature} {{\n{body}\n}}\n"


def chain(length, calls=1):
    def function(i):
        nodes = " ".join(f"y{k} = acme.Op{i + 1}(x)" for k in range(calls)) if i < length else "y0 = Neg(x)"
        return f"{ACME}Op{i} (x) => (y0) {{ {nodes} }}\n"

    return TOP + "".join(map(function, range(length + 1)))


FAULTS = [
    (SNAKE, 1, "starts with the line: format = 1"),
    ("", 1, "starts with the line: format = 1"),
    ("# Rules\nformat = 2\nnovelty = 1\n", 2, "format = 1 only"),
    ((TOP + SNAKE).encode("utf-16"), 1, "as UTF-8"),
    (TOP + 'wen = "true"\n' + SNAKE, 2, "Did you mean 'when'"),
    (TOP + SNAKE + "\nwhen: true\n" + SNAKE, 13, "not TOML"),
    (TOP + SNAKE + 'when = "true"', 12, "no function follows"),
    (TOP + SNAKE + 'when = "in0.rank >"\n' + SNAKE, 12, "the condition needs"),
    (TOP + 'when = "attr.alpa > 0"\n' + SNAKE, 2, "Did you mean 'alpha'"),
    (TOP + 'class = "fast"\n' + SNAKE, 2, "exact, rounding, approximate"),
    (TOP + 'name = "a b"\n' + SNAKE, 2, "letters, digits"),
    (TOP + ('name = "a"\n' + SNAKE) * 2, 15, "my.rules:4 is named a too"),
    (TOP + "Op (x) => (y) { y = Neg(x) }", 2, "Start it with: <opset_import"),
    (TOP + '<opset_import: ["" : 999]>\nOp (x) => (y) { y = Neg(x) }', 2, "version 999"),
    (TOP + '<opset_import: ["" : 13],\n when: "true">\nOp (x) => (y) { y = Neg(x) }', 3, "go on lines above it"),
    (TOP + '<opset_import: ["" : 13]>\nOp (x) => (y) {\ny = Mish(x) }', 4, "opset 13 has no Mish"),
    (
        TOP + STANDARD + "ReduceSum <axes> (x) => (y) { y = Neg(x) }",
        3,
        "at opset 18, ReduceSum has no attribute 'axes'",
    ),
    (TOP + STANDARD + "Relu (x, z) => (y) { y = Neg(x) }", 3, "at most 1 input"),
    (op("a = Neg(x  # (\n\ny = Neg(a)"), 4, "needs ')' before 'y = Neg(a)'"),
    (op("a = Neg(x)\ny Neg(a)"), 5, "needs '='"),
    (op("y = Neg(x)")[:-2], 4, "breaks off"),
    (op('y = Cast <to = "1> (x)'), 4, "quote is not closed"),
    (op("y = Cast <to = 99999999999999999999> (x)"), 4, "too large"),
    (op("a = Neg(x)\ny = Sigmod(a)"), 5, "Did you mean 'Sigmoid'"),
    (op("y = other.Op(x)"), 4, "not imported"),
    (op("a = Neg(x)\ny = Add(a, b)"), 5, "'b' is not defined"),
    (op("y = Neg(y)"), 4, "'y' is not defined"),
    (op("y = Neg(x)\ny = Abs(x)"), 5, "'y' is defined twice"),
    (op("z = Neg(x)"), 3, "'y' is not defined"),
    (op("y = Add(x)"), 4, "must have 2 inputs"),
    (op("y = Elu <alfa = @a> (x)", "<a> (x) => (y)"), 4, "no attribute 'alfa'"),
    (op("y = Elu <alpha = @a> (x)"), 4, "no attribute 'a'"),
    (op("y = Constant <value = float[3] {1, 2}> ()"), 4, "not valid"),
    (op('y = Constant <value = float[1] w = ["location" : "my.rules"]> ()'), 4, "in another file"),
    (op("a = Neg(x)\ny = acme.Op(a)"), 5, "by way of itself"),
    (op("y = acme.B(x)") + ACME + "B (x) => (y) { y = acme.Op(x) }", 7, "by way of itself"),
    (op("y = If(x) <then_branch = g () => (y) {" * 20_000), 4, "brackets are open"),
    (op("y = Neg(x)", "(" + "seq(" * 200_000), 3, "brackets are open"),
    (chain(8), 3, "more than 8 deep"),
    (chain(7, calls=4), 3, "more than 10000 nodes"),
    (chain(1000), 2003, "more than 1000 rules"),
]


@pytest.mark.parametrize(("content", "line", "cause"), FAULTS, ids=[cause for _, _, cause in FAULTS])
def test_a_fault_is_one_line_that_names_the_file_and_the_line(onnxfit, content, line, cause):
    error = onnxfit("rules", "--rules", onnxfit.write("my.rules", content), code=2).stderr
    assert error.startswith(f"onnxfit: error: my.rules:{line}: ") and cause in error and error.count("\n") == 1


def test_a_file_that_cannot_be_read_stops_all_work(onnxfit):
    command = ("convert", model(onnxfit, "y = Neg(x)"), "-t", "opset-13", "--rules")
    onnxfit.write("large.rules", TOP + "#" * 2**20)
    for file, cause in (("absent.rules", "cannot open"), (".", "folder"), ("large.rules", "1 MiB"), ("", "empty")):
        assert cause in onnxfit(*command, file, code=2).stderr
    assert onnxfit.files() == ["large.rules", "model.onnx"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("\n", '  # => { " é\n\n\t'),
        lambda text: text + text,
        lambda text: text.replace("  ", "\xa0\xa0"),
    ],
    ids=["bom", "crlf", "no final newline", "comments and tabs", "joined", "pasted from a page"],
)
def test_a_file_reads_the_same_however_it_is_saved(onnxfit, save):
    onnxfit.write("my.rules", save(f'{TOP}when = "in0.rank == 3"\n{SNAKE}'))
    onnxfit("convert", model(onnxfit, "y = acme.Snake(x)"), "-t", "opset-13", "--rules", "my.rules", "-o", "out.onnx")
    assert computes(onnxfit, snake(X))


def test_the_listing_has_the_rules_of_every_file_once(onnxfit):
    first = rules(onnxfit, SNAKE)
    second = rules(onnxfit, 'class = "exact"', STANDARD + "Neg (x) => (y) { y = Sub(x, x) }", name="b.rules")
    listed = json.loads(onnxfit("rules", *first, *second, "--rules", "./my.rules", "--format", "json").stdout)
    own = [(rule["name"], rule["class"], rule["ops"]) for rule in listed if rule["name"].startswith("user:")]
    assert own == [("user:Neg", "exact", ["Neg"]), ("user:Snake", "rounding", ["acme::Snake"])]
    assert "s = Sin(ax)" in onnxfit("rules", "user:Snake", *first).stdout


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_what_a_file_says_cannot_steer_a_terminal(onnxfit, form):
    function = '<domain: "\x1b[1m", doc_string: "\x1b[2J", opset_import: ["" : 13]> "\x1b[3m" (x) => (x) { # \x1b[4m\n}'
    printed = onnxfit("rules", *rules(onnxfit, function), "--format", form).stdout
    printed += onnxfit("rules", r"user:\x1b[3m", "--rules", "my.rules", "--format", form).stdout
    printed += onnxfit("rules", "--rules", onnxfit.write("\x1b.rules", op("\x1b[5m")), code=2).stderr
    assert "\x1b" not in printed and set(re.findall(r"x1b\\?\[(\d)", printed)) == set("12345")


def test_a_target_file_names_rules_from_its_own_folder_and_passes_them_on(onnxfit):
    rules(onnxfit, SNAKE, name="base/rules/my.rules")
    onnxfit.write("base/base.toml", 'extends = "opset-13"\nrules = ["rules/my.rules"]')
    onnxfit.write("board/board.toml", 'extends = "../base/base.toml"')
    onnxfit.write("both.toml", 'all_of = ["opset-11", "base/base.toml"]')
    printed = onnxfit("targets", "board/board.toml").stdout
    assert onnxfit("targets", onnxfit.write("far/away/copy.toml", printed)).stdout == printed
    path = model(onnxfit, "y = acme.Snake(x)")
    for target in ("board/board.toml", "both.toml", "far/away/copy.toml"):
        assert "user:Snake" in applied(onnxfit.entry("convert", path, "-t", target, "-o", "out.onnx"))
    onnxfit.write("bad.toml", 'extends = "opset-13"\nrules = ["my.rules"]')
    assert 'bad.toml:2: there is no file "my.rules"' in onnxfit("check", path, "-t", "bad.toml", code=2).stderr


MANIFEST = TOP + 'target = "opset-13"\n[[model]]\npath = "a.onnx"\nrules = "my.rules"\n[[model]]\npath = "b.onnx"\n'


def zoo(tool):
    rules(tool, SNAKE, name="zoo/my.rules")
    for name in "ab":
        model(tool, "y = acme.Snake(x)", name=f"zoo/{name}.onnx")
    return "--manifest", tool.write("zoo/zoo.toml", MANIFEST)


def test_a_manifest_names_rules_for_some_models_and_the_command_line_adds_to_them(onnxfit):
    command = ("check", *zoo(onnxfit))

    def statuses(*more):
        return [entry["status"] for entry in onnxfit.report(*command, *more, code=1)["models"]]

    assert statuses() == ["fixable", "does-not-fit"] and statuses("--rules", "zoo/my.rules") == ["fixable"] * 2
    onnxfit.write("zoo/my.rules", op("y = Add(x)"))
    assert "zoo/zoo.toml:5: zoo/my.rules:4: " in onnxfit(*command, code=2).stderr


def test_shards_merge_if_their_rules_are_the_same_wherever_those_are_kept(onnxfit):
    onnxfit("check", *zoo(onnxfit), "--shard", "1/2", "--report", "1.json", code=1)
    shutil.move(onnxfit.folder / "zoo", onnxfit.folder / "moved")
    for edited, code in ((SNAKE, 1), (SNAKE.replace("Sin", "Cos"), 2)):
        rules(onnxfit, edited, name="moved/my.rules")
        onnxfit("check", "--manifest", "moved/zoo.toml", "--shard", "2/2", "--report", "2.json", code=1)
        onnxfit("merge", "1.json", "2.json", code=code)
