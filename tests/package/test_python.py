"""The installed Python API, in a process that has its own onnx and ONNX Runtime."""

import dataclasses
import importlib
import json
import pickle
import re
import shutil
import sys
import tempfile

import numpy as np
import onnx
import onnxruntime
import pytest

from . import MOVENET, ROOT, run

MODEL = MOVENET / "model.onnx"
SELECT = ROOT / "models/mask-select-torch113/model.onnx"


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", folder, wheel)
    return folder


@pytest.fixture
def onnxfit(site, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site)
    for name in ("work", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    yield importlib.import_module("onnxfit")
    assert list((tmp_path / "temporary").iterdir()) == []


def parse(graph, opset=13):
    return onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["": {opset}]> g {graph}')


def ops(model):
    return {node.op_type for node in model.graph.node}


def outputs(model, *inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {spec.name: value for spec, value in zip(session.get_inputs(), inputs, strict=True)})


def arrays(pattern):
    paths = sorted(MOVENET.glob(f"test_data_set_0/{pattern}"))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


@pytest.mark.parametrize("form", [str, lambda path: path, onnx.load], ids=["str", "path", "proto"])
def test_convert_gives_tensorflows_numbers_and_writes_nothing(onnxfit, form, tmp_path):
    model, report = onnxfit.convert(form(MODEL), target="trt-7.2")
    assert "GatherND" not in ops(model)
    for got, expected in zip(outputs(model, *arrays("input_*")), arrays("output_*"), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)
    assert (report.target, report.output, report.verification.status) == ("tensorrt-7.2", None, "passed")
    assert report.path == (None if form is onnx.load else str(MODEL))
    assert onnxfit.Rewrite("gather-nd", 2) in report.rewrites
    assert "fits tensorrt-7.2" in str(report) and str(tmp_path) not in str(report) + repr(report)
    assert list((tmp_path / "work").iterdir()) == []


def test_files_may_have_awkward_names(onnxfit):
    shutil.copy(MODEL, "-ä b.onnx")
    result = onnxfit.convert("-ä b.onnx", "tensorrt-7.2", output="-out.onnx", data=MOVENET, require_verified=True)
    assert result.report.output == "-out.onnx"
    assert result.model == onnx.load("-out.onnx")


def test_check_reports_without_raising(onnxfit):
    report = onnxfit.check(onnx.load(SELECT), target="tensorrt-7.2")
    assert not report and report.status == "does-not-fit"
    assert [blocker.op for blocker in report.blockers if not blocker.fixable] == ["NonZero"]
    assert onnxfit.check(MODEL, "tensorrt-7.2").status == "fixable"
    assert onnxfit.check(MODEL, "tensorrt-8.2")


def test_a_model_that_cannot_fit_raises_unless_partial(onnxfit):
    with pytest.raises(onnxfit.DoesNotFitError, match="NonZero") as raised:
        onnxfit.convert(SELECT, "tensorrt-7.2")
    assert pickle.loads(pickle.dumps(raised.value)).report.status == "does-not-fit"
    model, report = onnxfit.convert(SELECT, "tensorrt-7.2", partial=True)
    assert not report.fits and "NonZero" in ops(model) and "GatherND" not in ops(model)


def test_rules_are_one_path_or_several(onnxfit, tmp_path):
    model = parse("(float[2] x) => (float[2] y) { y = Mine(x) }")
    file = tmp_path / "mine.rules"
    file.write_text('format = 1\n<opset_import: ["" : 13]>\nMine (x) => (y) { y = Neg(x) }')
    assert ops(onnxfit.convert(model, "opset-13", rules=file).model) == {"Neg"}
    assert onnxfit.check(model, "opset-13", rules=[str(file), file]).status == "fixable"


def test_other_numbers_raise(onnxfit):
    shutil.copytree(MOVENET / "test_data_set_0", "data/test_data_set_0")
    wrong = onnx.numpy_helper.from_array(arrays("output_0.pb")[0] + 1)
    onnx.save_tensor(wrong, "data/test_data_set_0/output_0.pb")
    with pytest.raises(onnxfit.MismatchError):
        onnxfit.convert(MODEL, "tensorrt-7.2", data="data")
    assert onnxfit.convert(MODEL, "tensorrt-7.2", data="data", atol=2, rtol=0, seed=1).report.fits


def test_options_reach_the_program(onnxfit):
    model = parse("(float[n, m] x) => (float[n, m] y) { a = Abs(x) b = Mine(a) y = Neg(b) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = "in:0"
    sizes = {"shapes": {"in:0": (2, -1)}, "dims": {"m": 3}, "tensors": {"b": ("float", ["n", 3])}}
    result = onnxfit.convert(model, "opset-13", allow_ops=["Mine"], opset=11, verify=False, exact=True, **sizes)
    assert [dim.dim_value for dim in result.model.graph.input[0].type.tensor_type.shape.dim] == [2, 3]
    assert (result.report.after.opset, result.report.verification.status) == (11, "skipped")
    assert ops(onnxfit.convert(model, "opset-13", outputs="a", timeout=600).model) == {"Abs"}
    assert onnxfit.check(MODEL, "tensorrt-8.2", deny_ops=["GatherND"]).status == "fixable"
    assert onnxfit.check(MODEL, "tensorrt-7.2", disabled_rules=["gather-nd"]).status == "does-not-fit"


def test_a_model_is_simplified_and_halved(onnxfit):
    model = parse("(float[2, 2] x) => (float[2, 2] y) { a = Neg(x) b = Neg(a) y = MatMul(b, b) }")
    result = onnxfit.convert(model, "tensorrt-10.3", simplify=True, precision="float16")
    assert ops(result.model) == {"Cast", "MatMul"} and result.report.precision.type == "float16"
    np.savez("large.npz", x=np.full((2, 2), 300, "f"))
    report = onnxfit.check(model, "tensorrt-10.3", precision="float16", data="large.npz")
    assert [(note.code, note.tensor) for note in report.warnings] == [("half-overflow", "y")]


def test_a_model_too_large_for_protobuf_goes_through_external_data(onnxfit, monkeypatch):
    monkeypatch.setattr("onnxfit._api.PROTOBUF_LIMIT", 1000)
    model = parse("(float[2000] x) => (float[2000] y) { y = Add(x, w) }")
    weights = np.arange(2000, dtype=np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    before = model.SerializeToString()
    np.testing.assert_array_equal(outputs(onnxfit.convert(model, "opset-11").model, weights)[0], 2 * weights)
    assert model.SerializeToString() == before


@pytest.mark.parametrize(
    ("model", "target", "options", "message"),
    [
        ("absent.onnx", "onnxjs", {}, "absent.onnx"),
        (MOVENET, "onnxjs", {}, "is a folder"),
        (onnx.ModelProto(), "onnxjs", {}, "empty"),
        (MODEL, "tensorflow", {}, "tensorflow"),
        (MODEL, "onnxjs,opset-11", {}, "one"),
        (MODEL, "onnxjs", {"shapes": {"nowhere": [1]}}, "nowhere"),
        (MODEL, "onnxjs", {"timeout": -1}, "number of seconds"),
    ],
)
def test_bad_input_raises(onnxfit, model, target, options, message):
    for function in (onnxfit.check, onnxfit.convert):
        with pytest.raises(onnxfit.InputError, match=message):
            function(model, target, **options)


def test_wrong_calls_raise(onnxfit):
    with pytest.raises(TypeError, match="unknown option 'partial'"):
        onnxfit.check(MODEL, "onnxjs", partial=True)
    with pytest.raises(TypeError, match="True or False"):
        onnxfit.check(MODEL, "tensorrt-7.2", exact="false")
    with pytest.raises(TypeError, match="not bytes"):
        onnxfit.check(MODEL.read_bytes(), "onnxjs")
    with pytest.raises(onnxfit.InputError, match=r"must end in \.onnx"):
        onnxfit.convert(MODEL, "tensorrt-7.2", output="folder")


def test_the_objects_have_the_fields_of_the_json(onnxfit):
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())["$defs"]
    for name in ("Blocker", "Note", "Outline", "Part", "Rewrite", "Step", "Verification"):
        fields = {field.name for field in dataclasses.fields(getattr(onnxfit, name))}
        assert fields == set(schema[name.lower()]["properties"])
    assert {field.name for field in dataclasses.fields(onnxfit.Report)} - {"text"} <= set(schema["model"]["properties"])


def test_the_manuals_examples_run(onnxfit):
    shutil.copy(MODEL, "model.onnx")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    for example in examples:
        exec(example, {})
    assert onnxfit.check("fitted.onnx", "tensorrt-8.2")


@pytest.mark.parametrize("value", [[[1, 2], [3, 4.5]], np.array([[1, 2], [3, 4.5]])])
def test_values_may_be_lists_or_arrays(onnxfit, value):
    original = parse("(float[2, 2] x, float[2, 2] v, bool on) => (float[2, 2] y) { y = Where(on, v, x) }")
    model, _ = onnxfit.convert(original, "opset-13", values={"v": value, "on": True})
    np.testing.assert_array_equal(outputs(model, np.zeros((2, 2), "float32"))[0], value)


def test_fail_on_raises_its_own_error(onnxfit):
    model = parse("(float[4] x) => (float[4] y) { y = Erf(x) }")
    with pytest.raises(onnxfit.FailOnError) as raised:
        onnxfit.convert(model, "opset-13", deny_ops=["Erf"], fail_on=["approximation"])
    assert raised.value.report.failed_on == ["approximation"]
