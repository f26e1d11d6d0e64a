import json
import random
import re
import resource
import subprocess
import sys

import numpy as np
import onnx
import pytest
from cases import FIXABLE, UNFIXABLE, codes, sizes, step
from chains import Folder, noise, run, with_weights
from conftest import ROOT

TARGET = ("--target", "tensorrt-8.0")
DETECTOR = "detector-ssd-torch2"
WEIGHTS = with_weights(w=(32, 32), v=(32, 32))
SELECTING = """(float[batch, 32] x) => (int64[2, n] y) {
    h = MatMul(x, w)
    r = Relu(h)
    scores = MatMul(r, v)
    y = NonZero(scores)
}"""


def model(onnxfit, graph, opset=13):
    return onnxfit.model(graph, opset=opset, edit=WEIGHTS)


def split(onnxfit, path, *options, target=TARGET):
    """Splits, and holds the target's part to `check` and the whole to the report."""
    entry = onnxfit.entry("split", path, *target, "-o", "parts", *options)
    folder = Folder(onnxfit.folder / "parts")
    assert [{**part, "file": f"parts/{part['file']}"} for part in folder.index["parts"]] == entry["parts"]
    assert sum(part["work"] for part in entry["parts"]) == pytest.approx(1)
    onnxfit("check", "parts/target.onnx", *target)
    return entry, folder


def split_and_run(onnxfit, graph, inputs, *options, **how):
    entry, folder = split(onnxfit, model(onnxfit, graph), *options, **how)
    assert entry["verification"]["status"] == "passed"
    folder.assert_gives(inputs, run(onnxfit.folder / "model.onnx", inputs))
    return folder


def test_a_network_is_parted_from_its_post_processing(onnxfit):
    folder = split_and_run(onnxfit, SELECTING, {"x": noise(3, 32)})
    assert onnxfit.files() == ["model.onnx", "parts", "parts/after.onnx", "parts/split.json", "parts/target.onnx"]
    assert (folder.index["format"], folder.index["target"]) == (1, "tensorrt-8.0")
    assert (folder.ops("target"), folder.ops("after")) == (["MatMul", "Relu", "MatMul"], ["NonZero"])
    assert sizes(folder.graphs["target"].output[0]) == sizes(folder.graphs["after"].input[0]) == ["batch", 32]
    text = onnxfit("split", "model.onnx", *TARGET, "-o", "parts").stdout
    assert re.match(r"model.onnx is split in 2: 9\d.*% of the work fits tensorrt-8.0 .*; same numbers", text)
    assert "gives 'scores'" in text and "trtexec --onnx=parts/target.onnx" in text


@pytest.mark.parametrize(("case", "rows"), [("mask-select-torch113", 3), ("aten-bool-torch17", 6)])
def test_an_exported_selection_behind_a_network(onnxfit, case, rows):
    export = onnx.load(ROOT / "models" / case / "model.onnx")
    front = onnx.parser.parse_graph(
        f"g (float[{rows}, 32] image) => () {{ h = MatMul(image, w) r = Relu(h) x = MatMul(r, v) }}"
    )
    export.graph.input[0].CopyFrom(front.input[0])
    for node in reversed(front.node):
        export.graph.node.insert(0, node)
    with_weights(w=(32, 32), v=(32, 4))(export)
    w, v = (onnx.numpy_helper.to_array(tensor) for tensor in export.graph.initializer)
    inputs = {"image": noise(rows, 32), "mask": noise(*sizes(export.graph.input[1])) > 0}
    expected = {"y": (np.maximum(inputs["image"] @ w, 0) @ v)[inputs["mask"]]}
    np.savez(onnxfit.folder / "data.npz", **inputs, **expected)

    path = onnxfit.write("model.onnx", export.SerializeToString())
    _, folder = split(onnxfit, path, "--data", "data.npz", "--require-verified")
    assert list(folder.parts) == ["target", "after"]
    assert folder.parts["target"]["outputs"] == ["x"] and folder.parts["target"]["work"] >= 0.95
    folder.assert_gives(inputs, expected)


def test_a_network_behind_a_node_that_only_the_host_can_repair_goes_to_the_target(onnxfit):
    graph = """(float[6, 32] x, bool[6] mask) => (float[n, 32] y) {
        indices = SequenceConstruct(mask)
        picked = ATen <operator = "index"> (x, indices)
        y = MatMul(picked, w)
    }"""
    _, folder = split(onnxfit, model(onnxfit, graph, opset=11))
    assert list(folder.parts) == ["before", "target"] and "NonZero" in folder.ops("before")
    x, mask = noise(6, 32), noise(6) > 0
    w = onnx.numpy_helper.to_array(folder.graphs["target"].initializer[0])
    folder.assert_gives({"x": x, "mask": mask}, {"y": x[mask] @ w})


def test_no_cut_passes_through_a_pattern_that_has_to_be_repaired(onnxfit):
    case = "mask-clamp-torch16"
    onnxfit.write(
        "board.toml", 'ops = ["Greater", "Less", "Constant", "Cast", "Shape", "Expand", "Reshape", "Identity"]'
    )
    options = ("--data", ROOT / "models" / case, "--require-verified")
    _, folder = split(onnxfit, onnxfit.export(case), *options, target=("--target", "board.toml"))
    assert "Greater" in folder.ops("target") and "Where" in folder.ops("after")


def test_the_manual_splits_a_detector_and_its_lines_give_what_pytorch_gave(onnxfit):
    page = (ROOT / "docs/splitting.md").read_text()
    (onnxfit.folder / "models").symlink_to(ROOT / "models")
    for command in re.findall(r"^\$ ((?:cp|onnxfit split) .*)", page, re.MULTILINE):
        onnxfit.paste(command)
    target = Folder(onnxfit.folder / "parts").parts["target"]
    assert target["work"] >= 0.95 and len(target["outputs"]) == 2 and all(name in page for name in target["outputs"])

    (lines,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    save = "\nimport numpy; numpy.savez('found.npz', boxes=boxes, scores=scores, labels=labels)"
    subprocess.run([sys.executable, "-c", lines + save], cwd=onnxfit.folder, check=True, timeout=120)
    found = np.load(onnxfit.folder / "found.npz")
    for i, name in enumerate(("boxes", "scores", "labels")):
        tensor = onnx.load_tensor(ROOT / "models" / DETECTOR / f"test_data_set_0/output_{i}.pb")
        np.testing.assert_allclose(found[name], onnx.numpy_helper.to_array(tensor), rtol=1e-4, atol=1e-4)


def test_the_heavier_of_two_networks_goes_to_the_target(onnxfit):
    graph = """(float[64, 32] x) => (float[n, 32] y, int64[2, m] z) <float least = {2}> {
        light = ReduceMax <axes = [1], keepdims = 0> (x)
        keep = Greater(light, least)
        picked = Compress <axis = 0> (x, keep)
        h = MatMul(picked, w)
        y = MatMul(h, v)
        z = NonZero(y)
    }"""
    folder = split_and_run(onnxfit, graph, {"x": noise(64, 32)})
    assert list(folder.parts) == ["before", "target", "after"]
    assert (folder.parts["target"]["inputs"], folder.ops("target")) == (["picked"], ["MatMul", "MatMul"])
    assert sizes(folder.graphs["before"].output[0]) == sizes(folder.graphs["target"].input[0]) == ["picked_dim0", 32]


def test_light_nodes_stay_behind_if_that_makes_the_tensors_fewer_and_smaller(onnxfit):
    branches = "\n".join(f"c{i} = Gather(s, i{i}) f{i} = Floor(c{i}) y{i} = NonZero(f{i})" for i in range(8))
    outputs = ", ".join(f"int64[1, n{i}] y{i}" for i in range(8))
    indices = ", ".join(f"int64 i{i} = {{{i}}}" for i in range(8))
    graph = f"""(float[64, 32] x) => ({outputs}, int64[2, m] z) <{indices}, int64[2] times = {{1, 8}}> {{
        h = MatMul(x, w)
        s = MatMul(h, v)
        {branches}
        wide = Tile(s, times)
        z = NonZero(wide)
    }}"""
    assert split_and_run(onnxfit, graph, {"x": noise(64, 32)}).parts["target"]["outputs"] == ["s"]


def test_many_heavy_branches_are_not_given_up_for_one_tensor(onnxfit):
    branches = "\n".join(f"b{i} = MatMul(h, v) y{i} = NonZero(b{i})" for i in range(300))
    outputs = ", ".join(f"int64[2, n{i}] y{i}" for i in range(300))
    _, folder = split(onnxfit, model(onnxfit, f"(float[2, 32] x) => ({outputs}) {{ h = Relu(x) {branches} }}"))
    assert folder.ops("target").count("MatMul") == 300


def test_a_type_or_a_sequence_that_the_target_cannot_give_does_not_cross(onnxfit):
    onnxfit.write("board.toml", 'ops = ["MatMul", "Cast", "Abs", "SequenceConstruct"]\ntypes.not_output = ["double"]')
    graph = """(float[4, 32] x) => (double[4, 32] y, float[4, 32] z) {
        h = MatMul(x, w)
        wide = Cast <to = 11> (h)
        size = Abs(wide)
        y = Sqrt(size)
        g = MatMul(x, v)
        list = SequenceConstruct(g)
        z = ConcatFromSequence <axis = 0> (list)
    }"""
    folder = split_and_run(onnxfit, graph, {"x": noise(4, 32)}, target=("--target", "board.toml"))
    assert folder.parts["target"]["outputs"] == ["h", "g"]


def test_a_tensor_of_unknown_rank_does_not_cross(onnxfit):
    graph = """(float[batch, 32] x) => (int64[r, n] y) {
        h = MatMul(x, w)
        squeezed = Squeeze(h)
        y = NonZero(squeezed)
    }"""
    folder = split_and_run(onnxfit, graph, {"x": noise(1, 32)}, "--deny-op", "NonZero", target=("-t", "opset-13"))
    assert folder.parts["target"]["outputs"] == ["h"]


def test_a_size_that_is_computed_on_the_host_does_not_enter_tensorrt(onnxfit):
    graph = """(float[64, 32] x, float[8] flags) => (float[n, 32] y) <int64[1] zero = {0}, int64[1] one = {1}> {
        places = NonZero(flags)
        count = ReduceSum <keepdims = 0> (places, one)
        first = Slice(x, zero, count)
        h = MatMul(first, w)
        y = MatMul(h, v)
    }"""
    folder = split_and_run(onnxfit, graph, {"x": noise(64, 32), "flags": noise(8).round()})
    assert folder.parts["target"]["inputs"] == ["first"] and "Slice" in folder.ops("before")


def test_a_network_whose_result_decides_a_size_stays_on_tensorrt(onnxfit):
    graph = """(float[64, 32] x) => (float[n, 32] y) <int64[1] zero = {0}> {
        h = MatMul(x, w)
        s = MatMul(h, v)
        best = ReduceMax <axes = [1], keepdims = 0> (s)
        end = ArgMax(best)
        y = Slice(s, zero, end)
    }"""
    folder = split_and_run(onnxfit, graph, {"x": noise(64, 32)})
    assert folder.ops("target").count("MatMul") == 2 and "Slice" in folder.ops("after")


SIZED = """(float[{0}, {1}, 32] x) => (float[a, b, 1] y, int64[3, n] z) <int64[1] zero = {{0}}, int64[1] two = {{2}},
        int64[1] one = {{1}}> {{
    h = MatMul(x, w)
    all = Shape(h)
    again = Reshape(h, all)
    g = MatMul(again, v)
    s = ReduceMax <axes = [2]> (g)
    z = NonZero(s)
    count = ReduceSum <keepdims = 0> (z)
    total = Cast <to = 1> (count)
    front = Slice(all, zero, two)
    shape = Concat <axis = 0> (front, one)
    y = Expand(total, shape)
}}"""


def test_a_large_tensor_does_not_cross_only_for_its_sizes(onnxfit):
    folder = split_and_run(onnxfit, SIZED.format("batch", "length"), {"x": noise(2, 5, 32)})
    assert folder.parts["target"]["outputs"] == ["all", "s"]
    assert not any("all" in node.input for node in folder.graphs["target"].node), "TensorRT builds on another copy"
    assert split_and_run(onnxfit, SIZED.format(2, 5), {"x": noise(2, 5, 32)}).parts["target"]["outputs"] == ["s"]


def test_what_a_subgraph_reads_from_outside_crosses_or_is_copied(onnxfit):
    graph = """(float[4, 32] x, bool c) => (int64[2, n] y) {
        h = MatMul(x, w)
        g = MatMul(h, w)
        y = If(c) <then_branch = a () => (int64[2, n] p) { p = NonZero(g) },
                   else_branch = b () => (int64[2, n] q) { top = ReduceMax(h) k = Mul(top, v) q = NonZero(k) }>
    }"""
    folder = split_and_run(onnxfit, graph, {"x": noise(4, 32), "c": np.array(False)})
    assert folder.parts["after"]["inputs"] == ["c", "h", "g"]
    assert [tensor.name for tensor in folder.graphs["after"].initializer] == ["v"]


def test_fixed_sizes_and_retyping_hold_in_every_part(onnxfit):
    graph = """(uint8[batch, 32] x) => (int64[2, n] y) {
        f = Cast <to = 1> (x)
        h = MatMul(f, w)
        places = NonZero(h)
        lit = NonZero(x)
        y = Concat <axis = 1> (places, lit)
    }"""
    x = np.arange(64, dtype=np.uint8).reshape(2, 32)
    assert list(split_and_run(onnxfit, graph, {"x": x}).parts) == ["before", "target", "after"]
    entry, folder = split(onnxfit, "model.onnx", "--allow-retype", "--dim", "batch=2")
    assert list(folder.parts) == ["target", "after"] and "fixed-shape" in codes(entry["interface_changes"])
    fed, fed_again = (graph.input[0] for graph in folder.graphs.values())
    assert fed == fed_again and sizes(fed) == [2, 32]
    retyped = x.astype(onnx.helper.tensor_dtype_to_np_dtype(fed.type.tensor_type.elem_type))
    folder.assert_gives({"x": retyped}, run(onnxfit.folder / "model.onnx", {"x": x}))
    assert [note["message"].split()[0] for note in entry["warnings"] if note["code"] == "stale-output"] == [
        "parts/before.onnx"
    ]


def test_an_op_that_onnx_runtime_lacks_too_is_cut_off_with_a_warning(onnxfit):
    def edit(graph):
        WEIGHTS(graph)
        graph.opset_import.add(domain="my", version=1)

    path = onnxfit.model("(float[4, 32] x) => (float[4] y) { h = MatMul(x, w) y = my.Decode(h) }", edit=edit)
    onnxfit("split", path, *TARGET, "-o", "parts", "--require-verified", code=3)
    assert onnxfit.files() == [path]
    entry, folder = split(onnxfit, path)
    assert folder.ops("after") == ["Decode"] and "host-refuses" in codes(entry["warnings"])
    assert entry["verification"]["status"] == "partial"


def test_a_model_that_can_fit_is_one_part(onnxfit):
    entry, folder = split(onnxfit, onnxfit.export(FIXABLE))
    assert list(folder.parts) == ["target"] and entry["rewrites"]


def test_external_weights_go_with_their_part(onnxfit):
    path = onnxfit.folder / model(onnxfit, SELECTING)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    _, folder = split(onnxfit, "model.onnx")
    expected = run(path, {"x": noise(3, 32)})
    (onnxfit.folder / "weights").unlink()
    folder.assert_gives({"x": noise(3, 32)}, expected)


def random_graph(rng):
    """All its tensors are float[batch, 32]."""
    names, lines = ["x", "u"], []
    for i in range(rng.randint(4, 14)):
        a, b = rng.choice(names[-3:]), rng.choice(names)
        lines += rng.choice(
            [
                [f"t{i} = MatMul({a}, {rng.choice('wv')})"],
                [f"t{i} = MatMul({a}, w)"],
                [f"t{i} = Add({a}, {b})"],
                [f"s{i} = Shape({b})", f"t{i} = Reshape({a}, s{i})"],
                [f"t{i} = Softsign({a})"],
                [f"l{i} = SequenceConstruct({a}, {b})", f"t{i} = SequenceAt(l{i}, one)"],
                [f"n{i} = NonZero({a}) z{i} = Size(n{i}) c{i} = Cast <to = 1> (z{i}) t{i} = Div({b}, c{i})"],
                [f"t{i} = If(c) <then_branch = a () => (float[batch, 32] p{i}) {{ p{i} = Sin({a}) }},",
                 f"else_branch = b () => (float[batch, 32] q{i}) {{ q{i} = Cos({b}) }}>"],
            ]
        )  # fmt: skip
        names.append(f"t{i}")
    outputs = ", ".join(f"float[batch, 32] {name}" for name in dict.fromkeys(["y", *rng.sample(names, 2)]))
    body = "\n".join([*lines, f"y = MatMul({names[-1]}, v)"])
    return f"(float[batch, 32] x, float[batch, 32] u, bool c) => ({outputs}) <int64 one = {{1}}> {{ {body} }}"


@pytest.mark.parametrize("seed", range(12))
def test_the_parts_of_a_random_graph_give_its_results(onnxfit, seed):
    path = model(onnxfit, random_graph(random.Random(seed)).replace("y = MatMul", "n = NonZero(x) y = MatMul"))
    onnxfit("split", path, *TARGET, "--deny-op", "If", "--deny-op", "Cos", "-o", "parts", "--no-verify")
    inputs = {"x": noise(3, 32), "u": noise(3, 32, seed=9), "c": np.array(seed % 2 == 0)}
    index = json.loads(onnxfit.read("parts/split.json"))
    tensors = dict(inputs)
    for part in index["parts"]:
        onnx.checker.check_model(onnxfit.folder / "parts" / part["file"], full_check=True)
        tensors |= run(onnxfit.folder / "parts" / part["file"], tensors)
    for name, expected in run(onnxfit.folder / path, inputs).items():
        np.testing.assert_allclose(tensors[name], expected, rtol=1e-4, atol=1e-5)
    onnxfit("check", "parts/target.onnx", *TARGET, "--deny-op", "If", "--deny-op", "Cos")


@pytest.mark.parametrize("command", ["check", "convert"])
def test_a_refusal_gives_the_cut_and_the_command_that_makes_it(onnxfit, command):
    path = onnxfit.model(SELECTING, "it's.onnx", edit=WEIGHTS)
    entry = onnxfit.entry(command, path, *TARGET, "--dim", "batch=2", code=1)
    assert re.search(r"at 'scores': 9\d.*% of the work stays on TensorRT", step(entry, "cut")["message"])
    assert onnxfit.files() == [path]
    onnxfit.paste(step(entry, "cut")["command"])
    folder = Folder(onnxfit.folder / "it's.tensorrt-8.0")
    assert [{**part, "file": None} for part in folder.index["parts"]] == entry["parts"]
    assert sizes(folder.graphs["target"].input[0]) == [2, 32]


def test_nothing_is_written_if_no_part_fits(onnxfit):
    entry = onnxfit.entry("split", onnxfit.export(UNFIXABLE), *TARGET, "-o", "new/parts", code=1)
    assert "no-cut" in codes(entry["notes"]) and entry["parts"] == []
    assert onnxfit.files() == ["model.onnx"]


def test_nothing_is_written_if_a_part_would_be_invalid(onnxfit):
    graph = "(float[4, 32] x, float[5] b) => (float[4, 32] y) { h = MatMul(x, w) y = Add(h, b) }"
    entry = onnxfit.entry("split", model(onnxfit, graph), *TARGET, "-o", "parts", code=1)
    assert set(codes(entry["blockers"])) == {"invalid-node"}
    assert onnxfit.files() == ["model.onnx"]


def test_a_chain_that_differs_leaves_an_earlier_split_as_it_was(onnxfit):
    split(onnxfit, model(onnxfit, SELECTING))
    before = {name: onnxfit.read(name) for name in onnxfit.files() if "/" in name}
    np.savez(onnxfit.folder / "wrong.npz", x=noise(1, 32), y=np.zeros((2, 32), np.int64))
    options = ("-o", "parts", "--dim", "batch=1", "--data", "wrong.npz")
    entry = onnxfit.entry("split", "model.onnx", *TARGET, *options, code=3)
    assert entry["verification"]["tensor"] == "y" and "stale-output" in codes(entry["warnings"])
    assert {name: onnxfit.read(name) for name in onnxfit.files() if "/" in name} == before


def test_a_part_that_cannot_be_written_takes_the_others_with_it(onnxfit):
    graph = (
        "(float[4, 32] x) => (float[n] y) { h = MatMul(x, w) i = NonZero(h) j = Transpose(i) y = GatherND(table, j) }"
    )
    path = onnxfit.model(graph, edit=with_weights(w=(32, 32), table=(512, 32)))

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = onnxfit("split", path, *TARGET, "-o", "new/parts", code=4, preexec_fn=small_disk)
    assert "after.onnx" in done.stderr and onnxfit.files() == [path]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("-o", "parts.onnx"), "name a folder"),
        (("-o", "target.onnx"), "name a folder"),
        (("-o", "."), "where a part would be written"),
    ],
)
def test_the_output_has_to_be_a_folder_apart_from_the_model(onnxfit, options, complaint):
    path = onnxfit.model(SELECTING, "target.onnx", edit=WEIGHTS)
    assert complaint in onnxfit("split", path, *TARGET, *options, code=2).stderr
    assert onnxfit.files() == [path]
