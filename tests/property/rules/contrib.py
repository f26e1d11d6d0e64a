"""ONNX Runtime is the only definition of these ops, and so the oracle."""

import numpy as np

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
