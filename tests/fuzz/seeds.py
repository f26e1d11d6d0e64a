"""Write a fuzzer's first inputs: seeds.py NAME FOLDER."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).parents[2]

CONTROL_FLOW = """
<ir_version: 10, opset_import: ["" : 18, "local" : 1], metadata_props: ["key" : "value"]>
main (float[N, 2] x, bool c, seq(float[2]) s, optional(int64) o, map(int64, float[1]) m) => (float[N, 2] y, x)
<float16[2] h = {1, 2}, string[1] t = {"a"}, uint32[1] u = {7}, double[1] d = {1}, float[N, 2] a> {
  y = If(c) <then_branch = yes () => (a) {}, else_branch = no () => (float[?, 2] b) { b = local.Twice<k = 2.0>(a) }>
  a = Clip(x, "", x)
  p, "", q = Plugin<i = 1, f = 1.0, s = "s", ints = [1], floats = [1.0], strings = ["s"], t = int64[1] {1}>(x)
}
<domain: "local", opset_import: ["" : 18, "local" : 1]>
Twice <k> (x) => (y) { k = Constant<value_float: float = @k>() y = local.Times(x, k) }
<domain: "local", opset_import: ["" : 18]>
Times (x, k) => (y) { y = Mul(x, k) }
"""


def with_tensors(initializers=(), nodes=(), sparse=()):
    graph = helper.make_graph(nodes, "g", [], [], initializers, sparse_initializer=sparse)
    return helper.make_model(graph).SerializeToString()


def model():
    yield from (path.read_bytes() for path in sorted(ROOT.glob("models/**/*.onnx")) if path.stat().st_size < 4096)
    yield onnx.parser.parse_model(CONTROL_FLOW).SerializeToString()
    large = numpy_helper.from_array(np.zeros(1024, np.float32), "w")
    yield with_tensors([large])
    yield with_tensors([helper.make_tensor("w", onnx.TensorProto.FLOAT, [1024], [0] * 1024)])
    branch = helper.make_graph([helper.make_node("Constant", [], ["k"], value=large)], "branch", [], [])
    yield with_tensors(nodes=[helper.make_node("If", [], [], then_branch=branch)])
    onnx.external_data_helper.set_external_data(large, "data", 8, 4096)
    large.ClearField("raw_data")
    yield with_tensors([large], [helper.make_node("Plugin", [], [], tensors=[large])])
    values, indices = numpy_helper.from_array(np.ones(1, np.float32), "s"), numpy_helper.from_array(np.array([[1, 2]]))
    yield with_tensors(sparse=[helper.make_sparse_tensor(values, indices, [2, 3])])


def npy():
    arrays = [np.arange(6, dtype=dtype).reshape(2, 3) for dtype in ["<f4", ">f8", "<f2", "i1", ">i8"]]
    for array in [*arrays, np.asfortranarray(arrays[0]), np.array(True), np.zeros((0, 2))]:
        for save in [np.save, np.savez, np.savez_compressed]:
            file = io.BytesIO()
            save(file, array)
            yield file.getvalue()


def rules():
    yield from re.findall(rb"```text\n(# \w+\.rules\n.*?)```", (ROOT / "docs/user-rules.md").read_bytes(), re.DOTALL)


def shape():
    yield from [b"x:1x3x224x224", b"'a:0':1,-1,3 b:[2,?],c:scalar", b"batch=1,n=2", b"boxes:float:[batch,100,4]"]


def target():
    examples = re.findall(rb"```toml\n(.*?)```", (ROOT / "docs/target-files.md").read_bytes(), re.DOTALL)
    yield from examples
    for table in sorted(ROOT.glob("targets/**/*.toml")):
        yield from re.findall(rb"\[\[limit\]\]\n.*?\n\n", table.read_bytes(), re.DOTALL)


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    seeds = {"model": model, "npy": npy, "rules": rules, "shape": shape, "target": target}
    for number, seed in enumerate(seeds[name]()):
        Path(folder, f"seed-{number}").write_bytes(seed)
