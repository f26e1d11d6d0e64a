"""ONNX Runtime is the only definition of these ops, and so the oracle."""

import math

import numpy as np
from onnx import TensorProto, helper

from .. import generator
from ..case import Size

RUNTIME = {"domain": "com.microsoft"}


def plain(c, *shape):
    c.tolerate(atol=2e-5)
    return c.tensor("float32", shape, special=False)


def weights(c, *shape):
    return c.tensor("float32", shape, special=False, constant=True)


@generator("fused-gelu", opsets="13-17", on="opset-13", cases=12)
def gelu(c):
    op = c.in_turn(["BiasGelu", "FastGelu", "Gelu", "QuickGelu"])
    bias = [weights(c, 3)] if op in ("BiasGelu", "FastGelu") else []
    return c.op(op, plain(c, c.size(low=1), 3), *bias, **RUNTIME)


@generator("fused-conv", opsets="13-17", on="opset-13", cases=12)
def conv(c):
    choices = [("Relu", None), ("Tanh", None), ("LeakyRelu", [0.3]), ("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.2, 0.4])]
    name, parameters = c.in_turn(choices)
    inputs = [plain(c, c.size(low=1), 2, 4, 3), weights(c, 3, 2, 2, 2), c.maybe(weights(c, 3))]
    return c.op("FusedConv", *inputs, activation=name, activation_params=parameters, pads=[1, 0, 0, 1], **RUNTIME)


@generator("fused-matmul", opsets="13-17", on="opset-13", cases=16)
def matmul(c):
    flags = {name: c.int(0, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    return c.op("FusedMatMul", plain(c, 3, 3, 3), plain(c, 3, 3, 3), alpha=c.float(0.1, 2), **flags, **RUNTIME)


@generator("skip-norm simplified-norm", opsets="13-17", on="opset-13", cases=12)
def norm(c):
    shape, op = (c.size(low=1), c.size(low=1), 4), c.in_turn(["Simplified", "Skip", "SkipSimplified"])
    x, gamma = plain(c, *shape), weights(c, 4)
    if op == "Simplified":  # It is in the standard domain, which makes the model invalid.
        c.expect(x.value / np.sqrt(np.mean(x.value**2, axis=-1, keepdims=True) + np.float32(0.1)) * gamma.value)
        return c.op("SimplifiedLayerNormalization", x, gamma, axis=-1, epsilon=0.1)
    rest = [weights(c, 4) for _ in range(c.int(0, 2 if op == "Skip" else 1))]
    return c.op(op + "LayerNormalization", x, plain(c, *shape), gamma, *rest, epsilon=0.1, **RUNTIME)


@generator("embed-norm", opsets="13-17", on="opset-13", cases=8)
def embeddings(c):
    shape = (c.size(low=1), c.size(low=1))
    ids, segments, mask = (c.indices(size, shape, dtype="int32", negative=False) for size in (5, 2, 2))
    tables = [weights(c, rows, 4) for rows in (5, 8, 2)]
    c.tolerate(atol=2e-5)
    inputs = [ids, segments, *tables, weights(c, 4), weights(c, 4), mask]
    return c.op("EmbedLayerNormalization", *inputs, epsilon=0.1, outputs=2, **RUNTIME)


@generator("packed-attention", opsets="13-17", on="opset-13", cases=30)
def attention(c):
    batch, length, rank = c.size(low=1), c.size(low=2), c.in_turn([0, 1, 2, 2, 3])
    shape = (batch, length, length)[:rank]
    if rank == 2 and c.chance():
        shape = (c.pick([batch, 1]), c.pick([1, Size(1, "columns")]))

    def draw_mask(rng):
        if rank == 1:
            return rng.integers(1, int(length) + 1, batch).astype(np.int32)
        mask = rng.integers(0, 2, shape).astype(np.int32)
        mask[..., 0] |= shape[-1] > 1
        return mask

    inputs = [plain(c, batch, length, 4), weights(c, 4, 12), weights(c, 12)]
    inputs.append(c.given(draw_mask, shape) if rank else None)
    if c.chance(0.3):
        inputs += [None, plain(c, c.pick([batch, 1]), c.pick([2, 1]), length, length)]
    c.tolerate(atol=1e-4)
    return c.op("Attention", *inputs, num_heads=2, unidirectional=c.int(0, rank == 0), **RUNTIME)


def key_mask(c, *shape):
    """The first key is never hidden."""
    return c.given(lambda rng: (rng.integers(0, 2, shape) | (np.arange(shape[-1]) == 0)).astype(np.int32), shape)


@generator("packed-attention", opsets="13-17", on="opset-13", cases=10, total=True)
def attention_with_past(c):
    batch, length, past = c.size(low=1), c.size(low=1), c.size(low=1)
    inputs = [plain(c, batch, length, 4), weights(c, 4, 12), weights(c, 12)]
    inputs += [c.maybe(key_mask(c, batch, past + length)), plain(c, 2, batch, 2, past, 2)]
    c.tolerate(atol=1e-4)
    return c.op("Attention", *inputs, num_heads=2, unidirectional=c.int(0, 1), outputs=2, **RUNTIME)


@generator("multi-head-attention", opsets="13-17", on="opset-13 opset-23 tensorrt-8.5", cases=45, total=True)
def multi_head(c):
    form, causal = c.in_turn(["apart", "past", "cached", "pair", "triple"]), c.int(0, 1)
    batch, length = c.size(low=1), c.size(low=1)
    keys = length if causal or form == "triple" else c.size(low=1)
    if form in ("pair", "triple"):  # Only the kernel for GPUs takes these.
        query, together = plain(c, batch, length, 6), plain(c, batch, keys, 2, 2 + (form == "triple"), 3)
        *_, k, v = np.moveaxis(together.value, 3, 0)
        q = together.value[:, :, :, 0] if form == "triple" else query.value.reshape(batch, length, 2, 3)
        scores = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k).astype(float) / 3**0.5)
        scores = np.tril(scores) if causal else scores
        y = np.einsum("bhqk,bkhd->bqhd", scores / scores.sum(-1, keepdims=True), v)
        c.expect(y.reshape(batch, length, 6).astype(np.float32))
        inputs = [together] if form == "triple" else [query, together]
        return c.op("MultiHeadAttention", *inputs, num_heads=2, unidirectional=causal, **RUNTIME)
    past = c.size(low=1) if form == "past" else 0
    shape, total = (batch, 2, keys, 3) if form == "cached" else (batch, keys, 6), keys + past if past else keys
    inputs = [plain(c, batch, length, 6), plain(c, *shape), plain(c, *shape), c.maybe(weights(c, 18))]
    rank = c.int(0, 3)
    if rank == 1:
        inputs.append(c.given(lambda rng: rng.integers(1, total + 1, batch).astype(np.int32), (batch,)))
    else:
        inputs.append(key_mask(c, batch, *[length][: rank - 2], total) if rank else None)
    inputs.append(c.maybe(plain(c, c.pick([1, batch]), c.pick([1, 2]), length, total)))
    inputs += [plain(c, batch, 2, past, 3) for _ in range(2 if past else 0)]
    c.tolerate(atol=1e-4)
    options = {"num_heads": 2, "unidirectional": causal, "scale": c.maybe(0.3), "outputs": 3 if past else 1}
    return c.op("MultiHeadAttention", *inputs, **options, **RUNTIME)


@generator("contrib-rotary", opsets="13-17", on="opset-13 opset-23", cases=24, total=True)
def rotary(c):
    batch, length, width = c.size(low=1), c.size(low=1), c.pick([4, 8])
    x = plain(c, batch, 3, length, 8) if c.chance() else plain(c, batch, length, 24)
    positions = c.indices(4, c.pick([(batch, length), (1,)]), negative=False)
    options = {"interleaved": c.int(0, 1), **({"num_heads": 3, "rotary_embedding_dim": 4} if width == 4 else {})}
    return c.op("RotaryEmbedding", x, positions, *(weights(c, 9, width // 2) for _ in "cs"), **options, **RUNTIME)


@generator("group-query-attention", opsets="13-17", on="opset-13 opset-23 tensorrt-8.2", cases=72, total=True)
def grouped_queries(c):
    step = c.in_turn(["prompt", "padded prompt", "token", "chunk"])
    batch = 1 if step == "chunk" else c.size(low=1)
    length, past = 1 if step == "token" else c.size(low=2), 0 if "prompt" in step else c.size(low=1)
    heads, groups, size = *c.pick([(2, 2), (2, 1), (4, 2)]), c.pick([16, 32])
    least = {"prompt": length, "padded prompt": 1, "token": 1, "chunk": length}[step]
    last = c.given(lambda rng: rng.integers(least - 1, past + length, batch).astype(np.int32), (batch,), constant=False)
    widths = c.pick([[heads + 2 * groups], [heads, groups, groups]])
    inputs = [c.tensor("float32", (batch, length, n * size), low=-1, high=1, constant=False) for n in widths]
    total = c.dim(inputs[0], 1)
    capacity = past if c.chance() else past + length + c.int(0, 2)
    if past and capacity == past:
        caches = [c.tensor("float32", (batch, groups, past, size), low=-1, high=1, constant=False) for _ in "kv"]
        total = c.op("Add", total, c.dim(caches[0], 2))
    else:
        caches = [c.tensor("float32", (batch, groups, capacity, size), low=-1, high=1, constant=False) for _ in "kv"]
        total = c.op("Add", total, c.dim(plain(c, past), 0)) if past else total
    inputs += [None] * (3 - len(inputs)) + [*caches, last, c.cast(total, "int32")]
    rotates, half = c.int(0, 1), c.pick([8, size // 2])
    inputs += [c.tensor("float32", (12, half), low=-1, high=1, constant=True) if rotates else None for _ in "cs"]
    inputs.append(c.maybe(c.indices(4, (batch, length), negative=False), 0.3 * rotates))
    inputs.append(c.maybe(plain(c, c.pick([1, batch]), c.pick([1, heads]), length, past + length), 0.3))
    inputs.append(c.maybe(weights(c, heads), 0.3))
    options = {"local_window_size": c.pick([-1, -1, 2]), "softcap": c.maybe(1.5, 0.3), "scale": c.maybe(0.3)}
    options |= {"do_rotary": rotates, "rotary_interleaved": c.int(0, 1), "smooth_softmax": c.maybe(1, 0.2)}
    y, *present = c.op(
        "GroupQueryAttention", *inputs, num_heads=heads, kv_num_heads=groups, outputs=3, **options, **RUNTIME
    )
    if step == "padded prompt":  # Some releases leave the padding undefined.
        places = c.op("Range", 0, c.dim(inputs[0], 1), 1)
        padding = c.op(
            "Greater", c.op("Unsqueeze", places, axes=[1]), c.op("Unsqueeze", c.cast(last, "int64"), axes=[1, 2])
        )
        y = c.op("Where", padding, 0.0, y)
    c.tolerate(atol=1e-4)
    return [y, *present]


@generator("fused-gemm", opsets="13-17", on="opset-13", cases=8, total=True)
def gemm(c):
    choices = [("Relu", {}), ("Tanh", {}), ("LeakyRelu", {"alpha": 0.3}), ("HardSigmoid", {"alpha": 0.3, "beta": 0.4})]
    name, parameters = c.in_turn(choices)
    options = {f"activation_{key}": value for key, value in parameters.items()} | {"transB": c.int(0, 1), "beta": 0.5}
    return c.op(
        "FusedGemm", plain(c, c.size(low=1), 3), weights(c, 3, 3), weights(c, 3), activation=name, **options, **RUNTIME
    )


@generator("fused-bias", opsets="13-17", on="opset-13", cases=6, total=True)
def bias_on_gpus(c):
    op, x, bias = c.in_turn(["BiasAdd", "BiasSplitGelu", "GemmFastGelu"]), plain(c, c.size(low=1), 2, 4), weights(c, 4)
    if op == "BiasAdd":
        skip = plain(c, *x.shape)
        c.expect(x.value + bias.value + skip.value)
        return c.op(op, x, bias, skip, **RUNTIME)
    if op == "BiasSplitGelu":
        left, right = np.split(x.value + bias.value, 2, axis=-1)
        c.expect((left * right / 2 * (1 + np.vectorize(math.erf)(right / 2**0.5))).astype(np.float32))
        return c.op(op, x, bias, **RUNTIME)
    w = weights(c, 4, 4)
    y = x.value @ w.value + bias.value
    c.expect(y / 2 * (1 + np.tanh((2 / math.pi) ** 0.5 * (y + 0.044715 * y**3))))
    return c.op(op, x, w, bias, **RUNTIME)


@generator("fused-image-layer", opsets="13-17", on="opset-13", cases=12, total=True)
def image_layer_on_gpus(c):
    op, batch = c.in_turn(["NhwcConv", "GroupNorm", "SkipGroupNorm"]), c.size(low=1)
    x = plain(c, batch, 2, 3, 4)
    c.tolerate(atol=1e-3)
    if op == "NhwcConv":
        w = weights(c, 5, 2, 3, 4)
        c.expect(np.einsum("nhwc,mhwc->nm", x.value, w.value)[:, None, None])
        return c.op(op, x, w, kernel_shape=[2, 3], **RUNTIME)
    gamma, beta, swish, total, rest = weights(c, 4), weights(c, 4), c.int(0, 1), x.value, []
    if op == "SkipGroupNorm":
        rest = [plain(c, *c.pick([x.shape, (batch, 1, 1, 4), (batch, 4)])), weights(c, 4)]
        total = total + (rest[0].value[:, None, None] if rest[0].rank == 2 else rest[0].value) + rest[1].value
    groups = total.reshape(batch, 6, 2, 2)
    normal = (groups - groups.mean((1, 3), keepdims=True)) / np.sqrt(groups.var((1, 3), keepdims=True) + 0.5)
    y = normal.reshape(total.shape) * gamma.value + beta.value
    c.expect(y / (1 + np.exp(-y)) if swish else y, *[total][: len(rest)])
    return c.op(op, x, gamma, beta, *rest, groups=2, epsilon=0.5, activation=swish, outputs=2 if rest else 1, **RUNTIME)


@generator("contrib-twin", opsets="13", on="opset-13", cases=12, total=True)
def twin(c):
    op, x = c.in_turn(["ExpandDims", "GatherND", "GridSample", "Trilu"]), plain(c, 1, c.size(low=1), 3, 4)
    if op == "ExpandDims":
        axis = c.int(-5, 4)
        c.expect(np.expand_dims(x.value, axis))  # ONNX Runtime crashes on a constant axis.
        return c.op(op, x, c.constant(axis, "int32"), **RUNTIME)
    if op == "GatherND":
        return c.op(op, x, c.indices(x.shape[:3], (2,), dtype=("int32", "int64"), negative=False), **RUNTIME)
    if op == "GridSample":
        return c.op(op, x, plain(c, 1, 2, 2, 2), mode=c.maybe("bilinear"), padding_mode=c.maybe("border"), **RUNTIME)
    return c.op(op, x, c.int(-1, 1), upper=c.int(0, 1), **RUNTIME)


@generator("contrib-defaults", opsets="13", on="onnxruntime-1.10", cases=8)
def late_attribute(c):
    flags = {"transA": c.int(0, 1), "transBatchA": 0, "transBatchB": c.maybe(c.int(0, 1))}
    return c.op("FusedMatMul", plain(c, 3, 3, 3), plain(c, 3, 3, 3), **flags, **RUNTIME)


def packed(numbers, bits):
    """Along the last axis, the first number in the lowest bits of a byte."""
    each = 8 // bits
    padded = np.pad(numbers, [(0, 0)] * (numbers.ndim - 1) + [(0, -numbers.shape[-1] % each)])
    return (padded.reshape(*numbers.shape[:-1], -1, each) << bits * np.arange(each)).sum(-1).astype(np.uint8)


@generator("nbits-blocks", opsets="17", on="onnxruntime-1.26", cases=14)
def long_blocks(c):
    """Some releases misread these blocks, so numpy is the oracle."""
    bits, zeros = c.in_turn([(4, "float"), *((bits, zeros) for bits in (2, 4, 8) for zeros in (None, "packed"))])
    block, k, n, rng = c.pick([512, 1024]), c.int(1, 2600), c.int(1, 3), np.random.default_rng(c.int(0, 999))
    shape = (n, -(-k // block))
    numbers, scales = rng.integers(0, 2**bits, (*shape, block)), rng.random(shape, np.float32) / 2**bits
    points = rng.integers(0, 2**bits, shape) if zeros else np.full(shape, 2 ** (bits - 1))
    given = {None: [], "packed": [packed(points, bits).ravel()], "float": [points.astype(np.float32).ravel()]}[zeros]
    x = c.tensor("float32", (c.size(low=1), k), low=-1, high=1)
    c.expect((x.value @ ((numbers - points[..., None]) * scales[..., None]).reshape(n, -1)[:, :k].T).astype(np.float32))
    c.tolerate(atol=1e-3)
    sizes = {"K": k, "N": n, "bits": bits, "block_size": block}
    return c.op("MatMulNBits", x, packed(numbers, bits), scales.ravel(), *given, **sizes, **RUNTIME)


@generator("matmul-nbits", opsets="13-21", on="opset-13 opset-21 tensorrt-rtx", cases=48, total=True)
def nbits(c):
    bits, zeros = c.in_turn([(4, "float"), (4, "ordered"), *((b, z) for b in (2, 4, 8) for z in (None, "packed"))])
    block, k, n, rng = c.pick([16, 32]), c.pick([32, 64, 50]), c.int(1, 4), np.random.default_rng(c.int(0, 999))
    shape = (n, -(-k // block))
    numbers = rng.integers(0, 2**bits, (*shape, block))
    scales = (rng.integers(c.pick([-3, 1]), 4, shape) / 2**bits).astype(np.float32)
    points = rng.integers(0, 2**bits, shape) + (zeros == "float") / 4 if zeros else np.full(shape, 2 ** (bits - 1))
    groups = rng.integers(0, shape[1], k) if zeros == "ordered" else np.arange(k) // block
    given = points.astype(np.float32) if zeros == "float" else packed(points.astype(int), bits) if zeros else None
    x, bias = c.tensor("float32", (*c.shape(0, 2, low=1), k), low=-1, high=1), c.maybe(weights(c, n))
    w = (numbers.reshape(n, -1)[:, :k] - points[:, groups]) * scales[:, groups]
    c.expect((x.value @ w.T + (bias.value if bias else 0)).astype(np.float32))
    c.tolerate(atol=1e-4)
    inputs = [packed(numbers, bits), scales, given, groups.astype(np.int32) if zeros == "ordered" else None, bias]
    return c.op("MatMulNBits", x, *inputs, K=k, N=n, bits=bits, block_size=block, **RUNTIME)


@generator("matmul-bnb4", opsets="13-17", on="opset-13", cases=8, total=True)
def bnb4(c):
    k, n, rng = c.pick([16, 24, 32]), c.int(1, 4), np.random.default_rng(c.int(0, 999))
    codes, scales = rng.integers(0, 256, k * n // 2, np.uint8), rng.random(-(-k * n // 16), np.float32)
    options = {"K": k, "N": n, "block_size": 16, "quant_type": c.in_turn([0, 1])}
    return c.op("MatMulBnb4", plain(c, c.size(low=1), k), codes, scales, **options, **RUNTIME)


@generator("gather-blocks", opsets="21", on="opset-13 tensorrt-8.6", cases=32, total=True)
def quantized_table(c):
    kind, width, rng = c.in_turn([4, 8, "int4", "uint4"]), c.pick([16, 32, 48]), np.random.default_rng(c.int(0, 999))
    c.require(kind != 4 or width == 32)  # Releases differ on where a row's zero points start after half a byte.
    shapes = (5, width), (5, width // 16)
    if kind in (4, 8):
        table, zeros = (packed(rng.integers(0, 2**kind, shape), kind) for shape in shapes)
    else:
        dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind.upper()))
        table, zeros = ((rng.integers(0, 16, shape) - 8 * (kind == "int4")).astype(dtype) for shape in shapes)
    inputs = [c.indices(5, c.shape(1, 2, low=1), constant=False), weights(c, *shapes[1]), c.maybe(zeros)]
    c.tolerate(atol=1e-5)
    return c.op("GatherBlockQuantized", table, *inputs, block_size=16, bits=8 if kind == 8 else None, **RUNTIME)


@generator("early-layer-norm", opsets="11-16", on="opset-13 tensorrt-8.6", cases=8, total=True)
def layer_norm_before_the_standard(c):
    x, scale, bias = plain(c, c.size(low=1), 4), weights(c, 4), c.maybe(weights(c, 4))
    normal = (x.value - x.value.mean(-1, keepdims=True)) / np.sqrt(x.value.var(-1, keepdims=True) + 0.5)
    c.expect(normal * scale.value + (bias.value if bias else 0))
    return c.op("LayerNormalization", x, scale, *[bias][: bool(bias)], axis=-1, epsilon=0.5)
