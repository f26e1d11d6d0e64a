import re

import onnx
import pytest
from cases import FITS, FIXABLE, TENSORRT, UNFIXABLE, codes, step

PLUGIN = """(float[1, 8] x) => (float[1, 8] y) {
    a = MyOp(x)
    b = Relu(a)
    y = Sigmoid(b)
}"""


@pytest.mark.parametrize(("case", "status", "lenient_code"), [(FIXABLE, "fixable", 0), (UNFIXABLE, "does-not-fit", 1)])
def test_check_says_what_convert_would_do_and_writes_nothing(onnxfit, case, status, lenient_code):
    model = onnxfit.export(case)
    assert onnxfit.entry("check", model, *TENSORRT, code=1)["status"] == status
    onnxfit("check", model, *TENSORRT, "--fail-on", "unfixable", code=lenient_code)
    assert onnxfit.files() == [model]


def test_a_model_that_fits_gets_one_line_with_the_evidence(onnxfit):
    done = onnxfit("check", onnxfit.model(FITS), *TENSORRT)
    assert re.fullmatch(r"model.onnx fits tensorrt-7.2 \(.*source.*\) as it is\n", done.stdout)
    assert done.stderr == ""


def test_a_blocker_names_the_first_version_that_takes_it(onnxfit):
    entry = onnxfit.entry("check", onnxfit.export(UNFIXABLE), *TENSORRT, code=1)
    first = {blocker["op"]: blocker["accepted_from"] for blocker in entry["blockers"]}
    assert first["NonZero"] == "tensorrt-8.5"
    assert "tensorrt-8.5" in step(entry, "later-version")["message"]
    assert "torch.where" in step(entry, "fixed-size-selection")["message"]


def test_a_later_version_may_take_a_model_only_after_rewriting(onnxfit):
    entry = onnxfit.entry("check", onnxfit.export("aten-bool-torch17"), *TENSORRT, code=1)
    command = step(entry, "later-version")["command"]
    assert command.endswith("tensorrt-8.5"), "the first with NonZero"
    onnxfit.paste(command)


def test_a_blocker_in_a_subgraph_has_the_way_to_it(onnxfit):
    model = onnxfit.model("""(bool c, float[4] x) => (float[4] y) {
        y = If(c) <then_branch = a () => (float[4] p) { p = Sin(x) }, else_branch = b () => (float[4] q) { q = Abs(x) }>
    }""")
    onnxfit.write("board.toml", 'ops = ["If", "Abs"]')
    (blocker,) = onnxfit.entry("check", model, "--target", "board.toml", code=1)["blockers"]
    assert (blocker["op"], blocker["node"], blocker["graph_path"]) == ("Sin", "p", ["y/then_branch"])


def test_the_options_that_are_advised_make_it_fit(onnxfit):
    entry = onnxfit.entry("check", onnxfit.export("bert-classifier-torch16"), "--target", "onnxjs-cpu", code=1)
    assert {"target-notice", "successor"} <= set(codes(entry["notes"]))
    command = step(entry, "options")["command"]
    assert "--shape" in command
    onnxfit.paste(command)
    onnxfit("check", "model.onnxjs-cpu.onnx", "--target", "onnxjs-cpu")


def test_sizes_that_are_given_do_not_make_the_file_fit_as_it_is(onnxfit):
    onnxfit.write("board.toml", 'ops = ["Relu"]\n[model]\ndynamic_dimensions = false')
    entry = onnxfit.entry("check", onnxfit.model(FITS), "--target", "board.toml", "--shape", "x:1x4", code=1)
    assert entry["status"] == "fixable"


def test_an_unknown_opset_needs_an_option_and_becomes_an_assumption(onnxfit):
    entry = onnxfit.entry("check", onnxfit.model(FITS, opset=99), *TENSORRT, code=1)
    assert entry["status"] == "does-not-fit"
    assert step(entry, "options")["command"].endswith("--assume-known-opset")
    entry = onnxfit.entry("convert", "model.onnx", *TENSORRT, "--assume-known-opset")
    assert codes(entry["assumptions"]) == ["known-opset"]
    saved = onnx.load_from_string(onnxfit.read(entry["output"]))
    assert "opset 99" in {pair.key: pair.value for pair in saved.metadata_props}["onnxfit.assumptions"]


def test_a_plugin_is_one_problem_and_can_be_allowed_and_declared(onnxfit):
    arguments = ("check", onnxfit.model(PLUGIN), *TENSORRT)
    plugin, *others = onnxfit.entry(*arguments, code=1)["blockers"]
    assert plugin["op"] == "MyOp" and others and all(other["follows"] == plugin["node_index"] for other in others)
    text = onnxfit(*arguments, code=1).stdout
    assert "1 problem in 1 node" in text and "--allow-op MyOp" in text
    assert "--tensor a:TYPE:SIZES" in onnxfit(*arguments, "--allow-op", "MyOp", code=1).stdout
    onnxfit(*arguments, "--allow-op", "MyOp", "--tensor", "a:float:1x8")


def test_an_op_can_be_denied_and_a_rule_disabled(onnxfit):
    model = onnxfit.export(FIXABLE)
    onnxfit("check", model, "--target", "tensorrt-8.6")
    entry = onnxfit.entry("check", model, "--target", "tensorrt-8.6", "--deny-op", "GatherND", code=1)
    (blocker,) = entry["blockers"]
    rule = blocker["rules"][0]
    entry = onnxfit.entry("check", model, *TENSORRT, "--disable-rule", rule, code=1)
    assert rule not in {rewrite["rule"] for rewrite in entry["rewrites"]}


def test_several_targets_give_a_matrix(onnxfit):
    model = onnxfit.export(FIXABLE)
    statuses = {e["target"]: e["status"] for e in onnxfit.report("check", model, "-t", "tensorrt-*", code=1)["models"]}
    assert (statuses["tensorrt-7.2"], statuses["tensorrt-8.6"]) == ("fixable", "fits")
    text = onnxfit("check", model, "--target", "trt-7.2,tensorrt-8.6", code=1).stdout
    assert re.search(r"tensorrt-7.2 +fits after convert +source .*GatherND.*\n +tensorrt-8.6 +fits ", text)


def test_the_report_says_what_a_name_meant(onnxfit):
    entry = onnxfit.entry("check", onnxfit.model(FITS), "--target", "jetpack-4.6")
    assert entry["target"] == "tensorrt-8.0" and "target-name" in codes(entry["notes"])
    assert "target-version" in codes(onnxfit.entry("check", "model.onnx", "--target", "tensorrt-99.0")["warnings"])
