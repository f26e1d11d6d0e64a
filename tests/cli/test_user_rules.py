"""What the user's own rules do to a model. test_rule_files.py is about reading them."""

import numpy as np
import onnx
import pytest
from cases import TENSORRT, codes, step
from own_rules import ACME, SNAKE, STANDARD, X, applied, computes, model, rules, snake

OUT = ("-o", "out.onnx")
PLAIN = ("--target", "opset-13")


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def reasons(entry):
    return " ".join(blocker["reason"] for blocker in entry["blockers"] if not blocker["fixable"])


def test_a_custom_op_is_replaced_and_its_definition_is_taken_on_trust(onnxfit):
    path = model(onnxfit, "h = acme.Snake <alpha = 0.5> (x)  y = Softmax <axis = 1> (h)")
    assert "--rules" in step(onnxfit.entry("check", path, *TENSORRT, code=1), "own-rule")["message"]
    command = ("convert", path, *TENSORRT, *rules(onnxfit, SNAKE), *OUT)
    entry = onnxfit.entry(*command)
    assert computes(onnxfit, softmax(snake(X, 0.5), 1))
    assert "user:Snake" in applied(entry) and codes(entry["assumptions"]) == ["trusted-definition"]
    assert "my.rules:3" in entry["assumptions"][0]["message"] and "on trust" in entry["assumptions"][0]["message"]
    assert (
        entry["verification"]["status"] == "partial" and "stood in for acme::Snake" in entry["verification"]["message"]
    )
    onnxfit(*command, "--require-verified", code=3)
    onnxfit(*command, "--fail-on", "trusted-definition", code=1)


def test_the_command_that_check_advises_has_the_rules(onnxfit):
    entry = onnxfit.entry("check", model(onnxfit, "y = acme.Snake(x)"), *PLAIN, *rules(onnxfit, SNAKE), code=1)
    assert entry["blockers"][-1]["rules"][:1] == ["user:Snake"] and codes(entry["assumptions"]) == [
        "trusted-definition"
    ]
    onnxfit.paste(step(entry, "convert")["command"])
    assert computes(onnxfit, snake(X), "model.opset-13.onnx")


@pytest.mark.parametrize(("alpha", "code", "status"), [(0.5, 0, "passed"), (0.6, 3, "failed")])
def test_expected_outputs_test_the_definition(onnxfit, alpha, code, status):
    for name, array in (("input_0", X), ("output_0", snake(X, alpha))):
        onnxfit.write(f"data/test_data_set_0/{name}.pb", onnx.numpy_helper.from_array(array).SerializeToString())
    path = model(onnxfit, "y = acme.Snake <alpha = 0.5> (x)")
    entry = onnxfit.entry("convert", path, *PLAIN, *rules(onnxfit, SNAKE), "--data", "data", *OUT, code=code)
    assert entry["verification"]["status"] == status and (not code or entry["verification"]["rule"] == "user:Snake")


WRONG_SIN = STANDARD + "Sin (x) => (y) { y = Cos(x) }"
WRONG_INVERSE = '<domain: "com.microsoft", opset_import: ["" : 13]> Inverse (x) => (y) { y = Neg(x) }'


@pytest.mark.parametrize(
    ("nodes", "function", "blamed"),
    [
        ("y = Sin(x)", WRONG_SIN, "user:wrong"),
        ("h = Sin(x)  y = acme.Snake(h)", WRONG_SIN, "user:wrong"),
        ("y = acme.Snake(x)", WRONG_SIN, "user:Snake"),  # It is blamed for all that became of its body.
        (
            "t = Transpose <perm = [0, 2, 1]> (x)  s = MatMul(x, t)  i = com.microsoft.Inverse(s)  y = MatMul(i, x)",
            WRONG_INVERSE,
            "user:wrong",
        ),
    ],
)
def test_a_wrong_rule_for_an_op_that_can_be_run_is_caught(onnxfit, nodes, function, blamed):
    option = rules(onnxfit, SNAKE, 'name = "wrong"', function)
    entry = onnxfit.entry("convert", model(onnxfit, nodes), *PLAIN, "--deny-op", "Sin", *option, *OUT, code=3)
    assert entry["verification"]["rule"] == blamed and "out.onnx" not in onnxfit.files()


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_a_rule_for_a_standard_op_sees_it_in_its_own_opset_and_is_verified_in_full(onnxfit, opset):
    clip = "top = Constant <value = float {1.5}> ()  y = Clip(x, , top)"
    function = (
        '<opset_import: ["" : 10]> Clip <max> (x) => (y) { n = Neg(x)  m = acme.AtLeast <neg = @max> (n)  y = Neg(m) }'
    )
    helper = ACME + "AtLeast <neg> (x) => (y) { c = Constant <value_float = @neg> ()  b = Neg(c)  y = Max(x, b) }"
    option = rules(onnxfit, function.replace("10]", '10, "acme" : 1]'), helper)
    options = ("--deny-op", "Clip,Min", "--disable-rule", "clip")
    entry = onnxfit.entry("convert", model(onnxfit, clip, opset=opset), "-t", "opset-18", *options, *option, *OUT)
    assert computes(onnxfit, np.minimum(X, 1.5)) and {"user:Clip", "user:AtLeast"} <= applied(entry)
    assert entry["verification"]["status"] == "passed" and entry["assumptions"] == []


def test_a_body_is_rewritten_for_the_target_in_turn(onnxfit):
    option = rules(onnxfit, ACME + "Act (x) => (y) { y = HardSwish(x) }")
    entry = onnxfit.entry("convert", model(onnxfit, "y = acme.Act(x)", opset=11), *TENSORRT, *option, *OUT)
    assert computes(onnxfit, X * np.clip(X / 6 + 0.5, 0, 1)) and len(applied(entry)) > 1
    assert entry["verification"]["message"].startswith("same numbers")


def test_a_rule_that_leads_back_to_its_standard_op_ends(onnxfit):
    option = rules(onnxfit, STANDARD + "Sin (x) => (y) { n = Neg(x)  s = Sin(n)  y = Neg(s) }")
    entry = onnxfit.entry("check", model(onnxfit, "y = Sin(x)"), *PLAIN, "--deny-op", "Sin", *option, code=1)
    assert "user:Sin would need Sin" in reasons(entry)


MODES = (
    "when = \"attr.mode == 'up' and not written.mode\"",
    ACME + 'Round <mode: string = "up"> (x) => (y) { y = Ceil(x) }',
    "when = \"attr.mode == 'down'\"",
    ACME + "Round <mode> (x) => (y) { y = Floor(x) }",
)
SHIFTS = (ACME + "Shift (x, by) => (y) { y = Add(x, by) }", ACME + "Shift (x) => (y) { y = Neg(x) }")
BOUND = ACME + "Bound (x, low, high) => (y, unused) { y = Clip(x, low, high)  unused = Neg(x) }"
BRANCH = """Pick <k> (x) => (y) { sum = ReduceSum <keepdims = 0> (x)  zero = Constant <value_float = -1e9> ()
  c = Greater(sum, zero)
  y = If(c) <then_branch = a () => (float[] t) { t = acme.Snake <alpha = @k> (x) },
             else_branch = b () => (float[] e) { e = Neg(x) }> }"""


@pytest.mark.parametrize(
    ("nodes", "functions", "expected"),
    [
        ("y = acme.Round(x)", MODES, np.ceil(X)),
        ('y = acme.Round <mode = "down"> (x)', MODES, np.floor(X)),
        ("y = acme.Shift(x, x)", SHIFTS, 2 * X),
        ("y = acme.Shift(x)", SHIFTS, -X),
        ('y = acme.Shift(x, "")', SHIFTS, -X),
        ("top = Constant <value_float = 1.0> ()  y = acme.Bound(x, , top)", [BOUND], np.minimum(X, 1)),
        ("y, extra = acme.Snake(x)", [SNAKE], snake(X)),
        ("y = acme.Same(x)", [ACME + "Same (x) => (x) {}"], X),
        ("y = Twice(x)", [STANDARD + "Twice (x) => (y) { y = Add(x, x) }"], 2 * X),
        ("y = acme.Pick <k = 2.0> (x)", [SNAKE, ACME + BRANCH], snake(X, 2)),
    ],
)
def test_conditions_defaults_and_optional_parts(onnxfit, nodes, functions, expected):
    entry = onnxfit.entry("convert", model(onnxfit, nodes), *PLAIN, *rules(onnxfit, *functions), *OUT)
    assert computes(onnxfit, expected) and entry["verification"]["message"].startswith("same numbers")


@pytest.mark.parametrize(
    ("nodes", "functions", "reason"),
    [
        ('y = acme.Round <mode = "even"> (x)', MODES, "is false"),
        ("y = acme.Op(x)", ['when = "in0.shape[0] == 1"', ACME + "Op (x) => (y) { y = Neg(x) }"], "is not known"),
        ("y = acme.Snake <beta = 2.0> (x)", [SNAKE], "does not know the node's attribute 'beta'"),
        ("y = acme.Snake(x, x)", [SNAKE], "does not know the node's input 1"),
        ("y = acme.Snake <alpha = 2> (x)", [SNAKE], "Constant at my.rules:4 would be invalid"),
        ("y = acme.Snake(x)", [SNAKE.replace(": float = 1.0", "")], "has no default"),
        ("a, y = acme.Snake(x)", [SNAKE], "cannot compute output 1"),
        ("y = acme.Op(x)", [ACME + "Op (double[] x) => (y) { y = Neg(x) }"], "only double"),
        ("y = acme.Op(x)", [ACME + "Op (x) => (y) { y = Flatten(x) }"], "which is declared as float[n, 3, 4]"),
    ],
)
def test_a_rule_that_does_not_suit_the_node_says_why(onnxfit, nodes, functions, reason):
    assert reason in reasons(onnxfit.entry("check", model(onnxfit, nodes), *PLAIN, *rules(onnxfit, *functions), code=1))


def test_a_rule_that_ignores_a_standard_attribute_serves_only_its_default(onnxfit):
    option = rules(onnxfit, STANDARD + "Celu (x) => (y) { y = Elu(x) }")
    for attributes, is_used in (("<alpha = 1.0>", True), ("<alpha = 2.0>", False)):
        path = model(onnxfit, f"y = Celu {attributes} (x)")
        entry = onnxfit.entry("convert", path, *PLAIN, "--deny-op", "Celu", *option, *OUT)
        assert ("user:Celu" in applied(entry)) == is_used != ("unused-rule" in codes(entry["notes"]))


def test_a_rule_for_another_domain_is_pointed_out(onnxfit):
    option = rules(onnxfit, SNAKE.replace('domain: "acme", ', ""))
    (note,) = onnxfit.entry("check", model(onnxfit, "y = acme.Snake(x)"), *PLAIN, *option, code=1)["notes"]
    assert note["code"] == "unused-rule" and '`domain: "acme"`' in note["message"]


@pytest.mark.parametrize(
    ("key", "field", "code"),
    [
        ('assumes = "x is small"', "assumptions", "user-assumption"),
        ('class = "approximate"', "warnings", "approximation"),
    ],
)
def test_what_is_not_exact_is_reported_and_can_be_ruled_out(onnxfit, key, field, code):
    command = ("convert", model(onnxfit, "y = acme.Snake(x)"), *PLAIN, *rules(onnxfit, key, SNAKE), *OUT)
    assert code in codes(onnxfit.entry(*command)[field])
    assert "--exact rules out" in reasons(onnxfit.entry(*command, "--exact", code=1))


def test_a_disabled_rule_neither_applies_nor_defines(onnxfit):
    option = rules(onnxfit, ACME + "Snake (x) => (y) { y = Neg(x) }", SNAKE)
    command = ("convert", model(onnxfit, "y = acme.Snake(x)"), *PLAIN, *option, *OUT)
    assert "user:Snake-2" in applied(onnxfit.entry(*command, "--disable-rule", "user:Snake"))
    assert computes(onnxfit, snake(X))
    assert "did you mean 'user:Snake'" in onnxfit(*command, "--disable-rule", "Snake", code=2).stderr


def test_an_op_that_stays_gets_its_shapes_from_its_definition(onnxfit):
    path = model(onnxfit, "h = acme.Snake(x)  y = Softmax <axis = -2> (h)")
    command = ("convert", path, *TENSORRT, "--allow-op", "Snake", *OUT)
    assert onnxfit.entry(*command, code=1)["status"] == "does-not-fit"
    entry = onnxfit.entry(*command, *rules(onnxfit, SNAKE))
    assert "Snake" in [node.op_type for node in onnx.load_from_string(onnxfit.read("out.onnx")).graph.node]
    assert (
        codes(entry["assumptions"]) == ["trusted-definition"] and "not covered" not in entry["verification"]["message"]
    )


def test_a_rule_can_bring_in_an_op_of_a_domain_that_the_model_lacks(onnxfit):
    function = '<opset_import: ["" : 20, "com.microsoft" : 1]> Gelu (x) => (y) { y = com.microsoft.Gelu(x) }'
    path = onnxfit.model("(float[2] x) => (float[2] y) { y = Gelu(x) }", opset=20)
    entry = onnxfit.entry("convert", path, "-t", "onnxruntime-1.7", *rules(onnxfit, function), *OUT)
    assert [node.domain for node in onnx.load_from_string(onnxfit.read("out.onnx")).graph.node] == ["com.microsoft"]
    assert entry["verification"]["status"] == "passed"


def test_a_custom_op_in_one_of_the_models_functions(onnxfit):
    function = '<domain: "local", opset_import: ["" : 13, "acme" : 1]> F (a) => (b) { b = acme.Snake(a) }'
    path = model(onnxfit, "y = local.F(x)", functions=function)
    entry = onnxfit.entry("convert", path, *PLAIN, *rules(onnxfit, SNAKE), *OUT)
    assert computes(onnxfit, snake(X)) and codes(entry["assumptions"]) == ["trusted-definition"]
    assert entry["verification"]["message"].startswith("same numbers")


def test_verify_runs_the_original_by_the_definition(onnxfit):
    path, option = model(onnxfit, "y = acme.Snake(x)"), rules(onnxfit, SNAKE)
    onnxfit("convert", path, *PLAIN, *option, *OUT)
    assert onnxfit.entry("verify", path, "out.onnx", *option)["verification"]["status"] == "partial"
    onnxfit("verify", path, model(onnxfit, "y = Neg(x)", name="other.onnx"), *option, code=3)


def test_split_uses_the_rules_of_the_target_file_on_both_sides(onnxfit):
    rules(onnxfit, SNAKE)
    onnxfit.write("board.toml", 'extends = "opset-13"\nremove_ops = ["Sin", "Cos"]\nrules = "my.rules"')
    path = model(onnxfit, "a = Exp(x)  b = Mul(a, x)  c = Tanh(b)  y = acme.Snake(c)")
    entry = onnxfit.entry("split", path, "-t", "board.toml", "-o", "parts")
    assert [part["fits"] for part in entry["parts"]] == [True, False] and "user:Snake" in applied(entry)
    assert codes(entry["assumptions"]) == ["trusted-definition"] and "host-refuses" not in codes(entry["warnings"])
    assert entry["verification"]["message"].startswith("same numbers")
