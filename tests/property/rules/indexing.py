import functools
import math

import numpy as np

from .. import ANY, FLOATS, INDICES, code, generator

ATEN_DOMAINS = ["", "org.pytorch.aten"]
TORCH_TYPES = {0: "uint8", 1: "int8", 2: "int16", 3: "int32", 4: "int64", 5: "float16", 6: "float32", 7: "float64"}


@generator("gather-nd", opsets="11+", deny="GatherND", cases=48, total=True)
def gather_nd(c):
    batch = c.shape(0, 2) if c.opset >= 12 else ()
    indexed = c.shape(1, 3, low=1)
    x = c.tensor(c.common(), batch + indexed + c.shape(0, 2))
    indices = c.indices(indexed, batch + c.shape(0, 2))
    return c.op("GatherND", x, indices, batch_dims=len(batch) or c.maybe(0))


@generator("aten-index", opsets="11-13", cases=60, total=True)
def aten_index(c):
    pattern = c.pick(["i", ":i", "::i", "ii", ":ii", "iii", "i:i", ":i:i", "i::i", "ii:i", ":i:ii"])
    x, shape = c.tensor(c.common(), c.shape(len(pattern), len(pattern) + 1, low=1, high=3)), c.shape(0, 2)
    indices = [c.indices(x.shape[a], c.broadcast(shape), INDICES) if p == "i" else None for a, p in enumerate(pattern)]
    c.expect(x.value[tuple(i.value if i else slice(None) for i in indices)])
    listed = c.op("SequenceConstruct", *(c.cast(i, "int64") if i and c.chance() else i for i in indices))
    return c.op("ATen", x, listed, operator="index", domain=c.pick(ATEN_DOMAINS))


@generator("aten-index", opsets="11-13", on="opset-24", cases=12, total=True)
def aten_index_by_mask(c):
    before, covered = c.shape(0, 1), c.shape(1, 2, low=1)
    x = c.tensor(ANY, before + covered + c.shape(0, 1))
    mask = c.tensor("bool", covered)
    c.expect(x.value[(slice(None),) * len(before) + (mask.value,)])
    return c.op("ATen", x, c.op("SequenceConstruct", *[None] * len(before), mask), operator="index")


@generator("aten-index-select", opsets="9-13", total=True)
def aten_index_select(c):
    x = c.tensor(c.common(), c.shape(1, 4, low=1))
    axis = c.int(-x.rank, x.rank - 1)
    indices = c.indices(x.shape[axis], c.shape(0, 1), INDICES, negative=False)
    c.expect(np.take(x.value, indices.value.reshape(-1), axis))
    inputs, dim = ([x, axis, indices], None) if c.chance() else ([x, indices], axis)
    return c.op("ATen", *inputs, operator="index_select", dim=dim, domain=c.pick(ATEN_DOMAINS))


@generator("aten-to", opsets="9-13", on="opset-24", total=True)
def aten_to(c):
    x = c.tensor(ANY, c.shape(), low=0, high=100)
    number, dtype = c.pick([*TORCH_TYPES.items(), (11, "bool")])
    c.expect(x.value.astype(dtype))
    cpu = c.op("Constant", value="cpu")
    rest = c.pick([[number, 0, cpu, False, False, False, None], [cpu, number, False, False, None]])
    return c.op("ATen", x, *rest, operator="to", domain=ATEN_DOMAINS[1])


@generator("gather-v2", opsets="11", cases=48, total=True)
def gather_v2(c):
    batch, between, size = c.shape(0, 2), c.shape(0, 2), c.size(1)
    x = c.tensor(c.common(), batch + between + (size,) + c.shape(0, 1))
    indices = c.indices(size, batch + c.shape(0, 2), INDICES, negative=False)
    count, axis = len(batch), len(batch + between)
    expected = np.empty(x.shape[:axis] + indices.shape[count:] + x.shape[axis + 1 :], x.dtype)
    for at in np.ndindex(*batch):
        expected[at] = np.take(x.value[at], indices.value[at], len(between))
    c.expect(expected)
    batch_dims = c.spelled(count, indices.rank) if count < indices.rank else count
    return c.op("GatherV2", x, indices, c.constant(c.spelled(axis, x.rank), "int32"), batch_dims=batch_dims)


@generator("gather-scalar-index", opsets="11-12", on="onnxjs-webgl", cases=16)
def gather_scalar(c):
    x = c.tensor("float32", c.shape(1, 3, low=1))
    axis = c.axis(x.rank)
    return c.op("Gather", x, c.indices(x.shape[axis], (), INDICES, constant=c.chance()), axis=axis)


@generator("gather-wrap", opsets="11-13", on="tensorrt-7.2 tensorrt-8.0", cases=40)
def gather_wrap(c):
    x = c.tensor(c.common(), c.shape(1, 3, low=1))
    axis = c.axis(x.rank)
    indices = c.indices(x.shape[axis], c.shape(0, 2), INDICES, constant=c.chance(0.8))
    return c.op("Gather", x, indices, axis=axis)


def one_hot_of(indices, depth, axis, off, on, wraps):
    indices = np.trunc(indices) if indices.dtype.kind == "f" else indices
    indices = np.array([i + depth * (wraps and i < 0) for i in indices.ravel().tolist()], object).reshape(indices.shape)
    return np.moveaxis(np.where(indices[..., None] == np.arange(depth), on, off), -1, axis)


@generator("one-hot", opsets="9+", deny="OneHot", cases=60, total=True)
def one_hot(c):
    table = c.tensor("float32", (c.size(1, 5),))
    depth, dtype = table.shape[0], c.pick(INDICES * 3 + ("float32", "uint8", "int8"))
    limits = {"low": -7, "high": 7} if dtype == "float32" else {}
    indices = c.tensor(dtype, c.shape(1, 3), constant=False, **limits)
    values = c.constant([0, 1], c.common()) if c.chance() else c.tensor(c.common(), (2,), constant=c.chance(0.7))
    axis = c.int(-indices.rank - 1 if c.opset >= 11 else -1, indices.rank)
    # Not the oracles: the reference wraps indices that are out of range, and ONNX Runtime has few kernels.
    c.expect(one_hot_of(indices.value, depth, axis, *values.value, wraps=c.opset >= 11))
    spelled = c.dim(table, 0) if c.chance(0.3) else c.constant(c.pick([depth, [depth]]), c.pick([*INDICES, "float32"]))
    return c.op("OneHot", indices, spelled, values, axis=axis)


@generator("one-hot-malformed", opsets="9-13", total=True)
def one_hot_of_tensorflow(c):
    indices, depth, dtype = c.tensor(INDICES, c.shape(1, 3)), c.int(1, 5), c.common(FLOATS + INDICES)
    on, off = (c.tensor(dtype, (), constant=c.chance(0.8)) for _ in range(2))
    axis = c.int(-1, indices.rank)
    c.expect(one_hot_of(indices.value, depth, axis, off.value, on.value, wraps=False))
    return c.op("OneHot", indices, c.constant(depth, "int32"), on, off, axis=axis)


@generator("one-hot-malformed", opsets="11-13", on="opset-24", cases=8, total=True)
def one_hot_without_depth(c):
    indices = c.tensor("int64", c.shape(1, 3, low=1), low=0, high=5)
    c.expect(one_hot_of(indices.value, indices.value.max() + 1, -1, 0, 1, wraps=False))
    return c.op("OneHot", indices, c.pick([-1, [-1]]), [0, 1], axis=-1)


@generator("gather-elements", opsets="11+", deny="GatherElements", cases=32)
def gather_elements(c):
    x = c.tensor(c.common(), c.shape(1, 3, low=1), constant=False)
    axis = c.axis(x.rank)
    shape = [size if c.chance(0.7) else 1 for size in x.shape]
    shape[axis] = c.size()
    indices = c.indices(x.shape[axis], shape, INDICES)
    part = x.value[tuple(slice(None if a == axis % x.rank else size) for a, size in enumerate(indices.value.shape))]
    c.expect(np.take_along_axis(part, indices.value, axis))
    return c.op("GatherElements", x, indices, axis=axis)


@generator("gather-table", opsets="9-12", on="onnxjs-cpu")
def gather_table(c):
    x = c.tensor("int32", c.shape(2, 4, low=1, static=True), constant=False)
    if c.chance():
        return c.op("Reshape", x, c.shuffled(list(x.shape)))
    return c.op("Transpose", x, perm=c.maybe(c.shuffled(list(range(x.rank)))))


@generator("gather-vector", opsets="11+", on="tensorrt-7.2 tensorrt-8.2")
def sizes_through_a_matrix(c):
    x = c.tensor("float32", c.shape(2, 2, low=1), constant=False)
    rows = c.int(2, 3)
    sizes = c.op("Concat", c.op("Shape", x), [c.int(1, 3) for _ in range(2 * rows - 2)], axis=0)
    matrix = c.op("Reshape", sizes, [-1, 2])
    for _ in range(c.int(0, 3)):
        mirrored = c.chance()
        matrix = c.op("Slice", matrix, [-1], [-99], [c.int(0, 1)], [-1]) if mirrored else c.op("Transpose", matrix)
    vector = c.op("Reshape", matrix, [-1]) if c.chance() else c.op("Gather", matrix, c.int(-2, 1), axis=c.int(0, 1))
    return c.op("Expand", c.op("ReduceMax", x, keepdims=0), vector)


@generator("slice-bounds", opsets="10+", on="onnxjs-cpu tensorrt-7.0 tensorrt-7.2", disable="slice-gather", cases=60)
@generator("slice-gather", opsets="10+", on="opset-24", deny="Slice", cases=60)
@generator("slice-gather", opsets="10+", on="opset-9", cases=32)
def slices(c):
    x = c.tensor("float32", c.shape(1, 3, high=6), constant=False)
    axes = c.axes(x.rank) if c.chance(0.8) else None
    steps = [c.pick([1, 1, 1, 2, 3, -1, -2]) for _ in axes or range(c.int(1, x.rank))]

    def bounds():
        if c.chance(0.2):
            return c.tensor("int64", (len(steps),), low=-8, high=8, constant=False)
        return c.constant([c.int(-8, 8) if c.chance(0.7) else c.pick([-(2**63), 2**63 - 2]) for _ in steps], "int64")

    return c.op("Slice", x, bounds(), bounds(), axes, None if set(steps) == {1} and c.chance() else steps)


def padded(array, pads, mode, value):
    """Not the oracles: they disagree on negative pads and on long reflections."""
    crop = tuple(slice(max(-before, 0), None if after >= 0 else after) for before, after in pads)
    grow = [(max(before, 0), max(after, 0)) for before, after in pads]
    return np.pad(array, grow, constant_values=value)[crop] if mode == "constant" else np.pad(array[crop], grow, mode)


@generator("pad-plain", opsets="11+", on="tensorrt-8.6", disable="pad-gather pad-concat", cases=40)
@generator("pad-concat", opsets="11+", on="opset-24", deny="Pad", disable="pad-gather", cases=32)
@generator("pad-gather", opsets="11+", deny="Pad", cases=60)
def pad(c):
    x = c.tensor(c.common(), c.shape(1, 3, low=3, high=5), constant=False)
    mode = c.pick(["constant", "constant", "edge", "reflect", "wrap"][: 5 if c.opset >= 19 else 4])
    axes = c.axes(x.rank) if c.opset >= 18 and c.chance() else None
    count, low = len(axes or x.shape), -1 if c.chance(0.4) else 0
    high = 2 if "8.6" in c.target and low == 0 else 0 if "8.6" in c.target and mode == "reflect" else 6
    pads = c.tensor("int64", (2 * count,), low=low, high=high, constant=c.chance(0.7))
    value = c.maybe(c.tensor(x.dtype, ()))
    margins = [(0, 0)] * x.rank
    for i, axis in enumerate(axes or range(count)):
        margins[axis] = (pads.value[i], pads.value[count + i])
    c.expect(padded(x.value, margins, mode, value.value if value else 0))
    return c.op("Pad", x, pads, value, axes, mode=mode)


@generator("center-crop-pad", opsets="18+", on="opset-13 tensorrt-8.6")
def center_crop_pad(c):
    x = c.tensor("float32", c.shape(1, 3, low=1, high=7), constant=False)
    axes = c.maybe(c.axes(x.rank))
    return c.op("CenterCropPad", x, c.tensor("int64", (len(axes or x.shape),), low=1, high=7), axes=axes)


@generator("trilu", opsets="14+", on="opset-13 opset-9", cases=40)
def trilu(c):
    x = c.tensor(c.common(), c.shape(2, 3), constant=False)
    k = c.maybe(
        c.tensor("int64", (), low=-5, high=5) if c.chance(0.8) else c.constant(c.pick([-1, 1]) * 2**40, "int64")
    )
    return c.op("Trilu", x, k, upper=c.pick([0, 1, None]))


@generator("eye-like", opsets="9+", deny="EyeLike", cases=16)
def eye_like(c):
    x = c.tensor("float32", c.shape(2, 2), constant=False)
    return c.op("EyeLike", x, k=c.maybe(c.int(-4, 4)), dtype=c.maybe(code("int32")))


COMBINE = {"none": lambda old, new: new, "add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def reduction_and_data(c, shape):
    reduction = c.pick(["none", "none", "add", "add", "mul", "max", "min"][: 7 if c.opset >= 18 else 5])
    reduction = reduction if c.opset >= 16 else "none"
    limits = {} if reduction == "none" else {"low": -4, "high": 4}
    dtype = c.common() if reduction == "none" else c.pick(["float32", "int32"])
    return reduction, c.tensor(dtype, shape, constant=False, **limits), lambda shape: c.tensor(dtype, shape, **limits)


def expect_scattered(c, reduction, x, indices, updates):
    expected = x.value.copy()
    for at in np.ndindex(*indices.shape[:-1]):
        place = tuple(indices[at])
        expected[place] = COMBINE[reduction](expected[place], updates.value[at])
    c.expect(expected)


@generator("scatter-rows scatter-reduce", opsets="16+", deny="ScatterND ScatterElements", cases=60)
@generator("scatter-as-elements", opsets="16+", on="opset-24", deny="ScatterND", disable="scatter-grid scatter-rows")
@generator("gather-wrap", opsets="11-13", on="tensorrt-8.0", cases=12)
def scatter_rows(c):
    indexed, rest, listed = c.shape(1, 2, low=1), c.shape(0, 1), c.shape(0, 2)
    reduction, x, like = reduction_and_data(c, indexed + rest)
    indices, updates = c.indices(indexed, listed), like(listed + rest)
    expect_scattered(c, reduction, x, indices.value, updates)
    return c.op("ScatterND", x, indices, updates, reduction=reduction)


@generator("scatter-grid", opsets="16+", deny="ScatterND ScatterElements", cases=16)
def scatter_few_rows(c):
    rows, width = c.size(200, 300), c.int(1, 3)
    reduction, x, like = reduction_and_data(c, (rows, width))
    places = c.shuffled([0, 1, 2, 50, 51, 120, 198, 199])[: c.int(1, 6)]
    indices, updates = c.constant([[place] for place in places]), like((len(places), width))
    expect_scattered(c, reduction, x, indices.value, updates)
    return c.op("ScatterND", x, indices, updates, reduction=reduction)


def line_of(c, x, axis):
    """The indices for one axis of `x[i, j, ...]`: in the graph, as numbers, and how many they are."""
    size = x.shape[axis]
    if c.chance(0.2):
        listed = c.indices(size, (c.int(1, 3),))
        return listed, listed.value, listed.shape[0]
    whole = c.op("Range", 0, c.dim(x, axis), 1)
    if c.chance():
        return whole, np.arange(size), size
    start, end, step = c.int(0, 1), c.pick([2, -1, 99]), c.pick([1, 1, 2])
    numbers = np.arange(size)[start:end:step]
    return c.op("Slice", whole, [start], [end], [0], [step]), numbers, len(numbers)


@generator("scatter-grid", opsets="11+", deny="ScatterND ScatterElements", disable="scatter-rows", cases=60)
def slice_update(c):
    """`x[i, j, ...] = v` as PyTorch exports it."""
    indexed, rest = c.shape(1, 3, low=3, high=5), c.shape(0, 1)
    reduction, x, like = reduction_and_data(c, indexed + rest)
    lines, numbers, lengths = zip(*(line_of(c, x, axis) for axis in range(len(indexed))), strict=True)
    lines = [c.op("Reshape", line, [-1] + [1] * (len(lines) - axis - 1)) for axis, line in enumerate(lines)]
    grid = c.op("Shape", functools.reduce(functools.partial(c.op, "Add"), lines))
    columns = [c.op("Unsqueeze", c.op("Expand", line, grid), axes=[-1]) for line in lines]
    updates = like(lengths + rest)
    expect_scattered(c, reduction, x, np.stack(np.meshgrid(*numbers, indexing="ij"), -1), updates)
    return c.op("ScatterND", x, c.op("Concat", *columns, axis=-1), updates, reduction=reduction)


@generator("scatter-elements scatter-reduce", opsets="16+", deny="ScatterND ScatterElements", cases=60)
@generator("scatter-as-nd", opsets="11+", on="opset-24", deny="ScatterElements", disable="scatter-elements")
@generator("scatter-rename", opsets="11+", on="opset-9", cases=16)
@generator("scatter-rename", opsets="9-10", on="opset-13", options="--opset=13", cases=12)
def scatter_elements(c):
    reduction, x, like = reduction_and_data(c, c.shape(1, 3, low=1))
    axis = c.axis(x.rank)
    shape = [size if c.chance(0.8) else 1 for size in x.shape]
    shape[axis] = c.size()
    indices, updates = c.indices(x.shape[axis], shape, INDICES, negative=c.opset >= 11), like(shape)
    expected = x.value.copy()
    for at in np.ndindex(*indices.value.shape):
        place = list(at)
        place[axis] = indices.value[at]
        expected[*place] = COMBINE[reduction](expected[*place], updates.value[at])
    c.expect(expected)
    if c.opset < 11:
        return c.op("Scatter", x, indices, updates, axis=axis)
    return c.op("ScatterElements", x, indices, updates, axis=axis, reduction=reduction)


@generator("reverse-sequence", opsets="10+", deny="ReverseSequence")
def reverse_sequence(c):
    x, time = c.tensor("float32", c.shape(2, 3, low=1), constant=False), c.int(0, 1)
    lengths = c.given(lambda rng: rng.integers(1, x.shape[time] + 1, x.shape[1 - time]))
    return c.op("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


@generator("compress", opsets="9+", on="opset-24 tensorrt-8.6", deny="Compress", cases=16)
def compress(c):
    x = c.tensor("float32", c.shape(1, 3, low=2), constant=False)
    return c.op("Compress", x, c.tensor("bool", (2,)), axis=c.maybe(c.axis(x.rank)))


@generator("col2im-axes", opsets="18+", on="opset-13 tensorrt-8.6", disable="col2im", total=True)
@generator("col2im", opsets="18+", on="opset-13 tensorrt-8.6")
def col2im(c):
    rank = c.int(2, 3)
    block, dilations, strides = ([c.int(1, most) for _ in range(rank)] for most in (3, 2, 3))
    image, pads = [c.int(5, 7) for _ in range(rank)], [c.int(0, 1) for _ in range(2 * rank)]
    room = [image[i] + pads[i] + pads[rank + i] - dilations[i] * (block[i] - 1) for i in range(rank)]
    counts = [-(-size // stride) for size, stride in zip(room, strides, strict=True)]
    x = c.tensor(
        "float32", (c.size(1, 2), c.int(1, 2) * math.prod(block), math.prod(counts)), constant=False, special=False
    )
    columns = x.value.reshape(len(x.value), -1, *block, *counts)
    canvas = np.zeros(columns.shape[:2] + tuple(image[i] + pads[i] + pads[rank + i] for i in range(rank)), x.dtype)
    for offset in np.ndindex(*block):
        pixels = [offset[i] * dilations[i] + np.arange(counts[i]) * strides[i] for i in range(rank)]
        canvas[..., *np.ix_(*pixels)] += columns[:, :, *offset]
    c.expect(canvas[..., *(slice(pads[i], pads[i] + image[i]) for i in range(rank))])
    if c.chance(0.3):
        image = c.given(lambda _: np.array(image), constant=False)
    return c.op("Col2Im", x, image, block, dilations=dilations, strides=strides, pads=pads)


@generator("gather-slices gather-matmul", opsets="11-13", on="opencv-4.5.4", cases=32)
def gather_without_lists(c):
    x = c.tensor(c.pick(["float32", "float32", "int32"]), c.shape(1, 3, low=1, static=True), low=-99, high=99)
    axis = c.axis(x.rank)
    return c.op("Gather", x, c.indices(x.shape[axis], c.shape(1, 2, low=1, static=True)), axis=axis)


@generator("slice-by-axis", opsets="10-13", on="opencv-4.5.4", cases=8)
def slice_of_distant_axes(c):
    x = c.tensor("float32", (4, 2, 5), constant=False)
    return c.op("Slice", x, [1, c.int(1, 2)], [c.int(2, 9), -1], c.shuffled([0, 2]), [c.int(1, 2), 1])
