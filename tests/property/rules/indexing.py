import numpy as np

from .. import ANY, FLOATS, INDICES, generator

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
