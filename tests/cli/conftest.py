import json
import os
import subprocess
from pathlib import Path

import jsonschema
import onnx
import pytest

ROOT = Path(__file__).resolve().parents[2]


def closed(schema):
    """The schema with no room for fields that it does not list, so that an undocumented one fails the tests."""
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {**copy, "additionalProperties": False} if "properties" in copy else copy


class Tool:
    """Runs the real program in a folder of its own."""

    binary = os.environ.get("ONNXFIT", str(ROOT / "build/onnxfit"))
    validator = jsonschema.Draft202012Validator(closed(json.loads((ROOT / "docs/report.schema.json").read_text())))

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, code=0, **how):
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **how}
        done = subprocess.run([self.binary, *map(str, arguments)], cwd=self.folder, text=True, timeout=120, **how)
        assert done.returncode == code, f"{done.stdout}\n{done.stderr}"
        return done

    def report(self, *arguments, code=0, **how):
        report = json.loads(self(*arguments, "--format", "json", code=code, **how).stdout)
        self.validator.validate(report)
        assert report["exit_code"] == code
        return report

    def entry(self, *arguments, code=0, **how):
        (entry,) = self.report(*arguments, code=code, **how)["models"]
        return entry

    def paste(self, command):
        """Runs a line from a report as a user would."""
        script = f'onnxfit() {{ "$ONNXFIT" "$@"; }}; {command}'
        environment = {**os.environ, "ONNXFIT": self.binary}
        subprocess.run(["bash", "-c", script], cwd=self.folder, env=environment, check=True, timeout=120)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def export(self, case, name="model.onnx"):
        return self.write(name, (ROOT / "models" / case / "model.onnx").read_bytes())

    def model(self, graph, name="model.onnx", opset=11, edit=lambda model: None):
        model = onnx.parser.parse_model(f'<ir_version: 6, opset_import: ["": {opset}]> g {graph}')
        edit(model)
        return self.write(name, model.SerializeToString())

    def read(self, name):
        return (self.folder / name).read_bytes()

    def files(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))


@pytest.fixture
def onnxfit(tmp_path):
    return Tool(tmp_path)
