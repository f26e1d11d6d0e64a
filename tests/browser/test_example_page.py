"""The page in examples/onnxjs gives PyTorch's outputs in Chromium, for a BERT converted as its README says."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from onnxfit.probe.cases import Case
from onnxfit.probe.compare import difference
from onnxfit.probe.program import Onnxfit, reason
from tools.harness.backends import chromium
from tools.harness.install import HarnessError
from tools.onnxjs_page.page import EXAMPLE, PageError, serve, visit

BERT = Case(Path("models/bert-classifier-torch16"))
QUESTION = EXAMPLE / "question.json"


@pytest.fixture(scope="module", autouse=True)
def browser():
    try:
        chromium()
    except HarnessError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    converted = tmp_path_factory.mktemp("page") / "bert.onnx"
    options = ["--target", "onnxjs", "--dim", "batch=1", "--dim", "sequence=11", "-o", converted]
    [entry] = Onnxfit(Path(os.environ.get("ONNXFIT", "build/onnxfit"))).run("convert", [BERT.model], options)
    assert entry["status"] == "fits", reason(entry)
    with serve(converted, QUESTION) as address:
        yield address


@pytest.mark.parametrize(("named", "used"), [("cpu", "cpu"), ("wasm", "wasm"), (None, "webgl")])
def test_the_page_gives_pytorchs_answer(address, named, used):
    question = json.loads(QUESTION.read_text())
    stored = BERT.data_sets()[1]
    assert {name: [row] for name, row in question["inputs"].items()} == {
        name: array.tolist() for name, array in stored.inputs.items()
    }
    [[expected]] = stored.outputs

    answer = visit(address, named)
    assert answer.backend == used
    assert difference(np.array(answer.logits), expected) is None
    assert answer.label == question["labels"][expected.argmax()]


def test_the_page_says_why_the_export_does_not_load():
    with serve(BERT.model, QUESTION) as address, pytest.raises(PageError, match="Failed: int64 is not supported"):
        visit(address, "cpu")
