"""ONNX Runtime's own ops, as its quantizer, its optimizer and its model builder write them."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from onnxfit.probe.families.words import Fed, Operand, Probe, Stored, combinations, floats, node

BOTH = (0, 1)


def contrib(op: str, *operands: Operand, **attributes: Any) -> Probe:
    while operands[-1] is None:
        operands = operands[:-1]
    return node(f"com.microsoft.{op}", 12, *operands, **attributes)


def small(*shape: int, dtype: str = "float32") -> Fed:
    return Fed(shape, dtype, -1, 1)


def weights(*shape: int, dtype: str = "float32") -> Stored:
    return Stored(shape, dtype, -1, 1)


def packed(numbers: Any, bits: int) -> Any:
    """Along the last axis, the first number in the lowest bits of a byte."""
    each = 8 // bits
    padded = np.pad(numbers, [(0, 0)] * (numbers.ndim - 1) + [(0, -numbers.shape[-1] % each)])
    return (padded.reshape(*numbers.shape[:-1], -1, each) << bits * np.arange(each)).sum(-1).astype(np.uint8)


def matmul_nbits(
    bits: int, block: int, k: int, zeros: str = "", rows: int = 2, dtype: str = "float32", **extra: Any
) -> Probe:
    """The expected outputs come from a MatMul with the weights unpacked. All terms are positive, so none cancel."""
    n, blocks, random = 3, -(-k // block), np.random.default_rng(0)
    numbers = random.integers(2 ** (bits - 1), 2**bits, (n, blocks, block))
    scales = (random.uniform(1, 2, (n, blocks)) / 2**bits).astype(dtype)
    points = random.integers(0, 2 ** (bits - 1), (n, blocks)) if zeros else np.full((n, blocks), 2 ** (bits - 1))
    given = {"": None, "packed": packed(points, bits).ravel(), "float": points.astype(dtype).ravel()}[zeros]
    x = Fed((rows, k), dtype, 0, 1)
    probe = contrib(
        "MatMulNBits", x, packed(numbers, bits), scales.ravel(), given, K=k, N=n, bits=bits, block_size=block, **extra
    )
    unpacked = ((numbers - points[..., None]) * scales[..., None]).reshape(n, -1)[:, :k].T
    probe.equivalent = node("MatMul", 12, x, unpacked.astype(dtype)).model
    probe.name = f"com.microsoft.MatMulNBits+{dtype}_{rows}x{k}+bits={bits}+block_size={block}+zeros={zeros}"
    probe.name += "".join(f"+{key}={value}" for key, value in extra.items())
    return probe


def blockwise() -> Iterator[Probe]:
    for bits, block, zeros in product((2, 4, 8), (8, 16, 32, 128, 256, 512, 1024), ("", "packed", "float")):
        yield from (matmul_nbits(bits, block, k, zeros) for k in (2 * block, 2 * block + 8))
    for bits, level, rows, dtype in product((4, 8), (None, 0, 1), (1, 5), ("float32", "float16")):
        yield matmul_nbits(bits, 32, 64, "packed", rows, dtype, accuracy_level=level)
    operands = small(2, 32), Stored((3, 2, 8), "uint8", 0, 255)
    groups = np.repeat(np.array([1, 0], np.int32), 16)
    for scales, optional in product(((6,), (3, 2)), ((None,), (None, groups), (None, None, weights(3)))):
        yield contrib("MatMulNBits", *operands, weights(*scales), *optional, K=32, N=3, bits=4, block_size=16)
    for width, given in product((None, 4, 8), BOTH):
        blocks = 2 if width == 8 else 4
        points = Stored((5, 2), "uint8", 0, 255) if given else None
        table, indices = Stored((5, 32), "uint8", 0, 255), Fed((2, 3), "int64", -5, 5)
        yield contrib(
            "GatherBlockQuantized",
            table,
            indices,
            weights(5, blocks),
            points,
            bits=width,
            block_size=16,
            quantize_axis=1,
        )


def grouped_attention() -> Iterator[Probe]:
    extras: tuple[dict[str, Any], ...] = (
        *({}, {"scale": 0.5}, {"softcap": 0.0}, {"softcap": 0.5}, {"local_window_size": -1}, {"local_window_size": 2}),
        *({"smooth_softmax": 1}, {"do_rotary": 1}, {"do_rotary": 1, "rotary_interleaved": 1}),
    )
    steps = ((1, 4, 0, 16), (1, 1, 4, 16), (2, 1, 4, 16), (1, 3, 4, 16), (2, 4, 0, 16), (1, 4, 0, 8), (1, 4, 0, 4))
    for (batch, new, past, size), together, extra in product(steps, (False, True), extras):
        if size != 16 and extra:
            continue
        q, kv = small(batch, new, 4 * size), small(batch, new, 2 * size)
        qkv = (small(batch, new, 8 * size), None, None) if together else (q, kv, kv)
        cache, tables = small(batch, 2, past, size), [weights(16, size // 2)] * 2 * ("do_rotary" in extra)
        lengths = np.full(batch, past + new - 1, np.int32), np.array(past + new, np.int32)
        yield contrib(
            "GroupQueryAttention",
            *qkv,
            cache,
            cache,
            *lengths,
            *tables,
            outputs=3,
            num_heads=4,
            kv_num_heads=2,
            **extra,
        )


def attention() -> Iterator[Probe]:
    masks = (
        None,
        np.array([3, 2], np.int32),
        np.array([[1, 1, 1], [1, 1, 0]], np.int32),
        np.tri(3, dtype=np.int32)[None].repeat(2, 0),
    )
    x = small(2, 3, 8)
    extras: list[dict[str, Any]] = [{}, {"unidirectional": 1}, {"scale": 0.3}]
    for mask, extra in product(masks, extras):
        yield contrib("Attention", x, weights(8, 24), weights(24), mask, num_heads=2, **extra)
        for bias in (None, weights(24)):
            yield contrib("MultiHeadAttention", x, x, x, bias, mask, num_heads=2, **extra)
    yield contrib("Attention", x, weights(8, 20), weights(20), num_heads=2, qkv_hidden_sizes=[8, 8, 4])
    yield contrib("Attention", x, weights(8, 12), weights(12), num_heads=2)
    yield contrib(
        "Attention",
        x,
        weights(8, 24),
        weights(24),
        None,
        small(2, 2, 2, 4, 4),
        outputs=2,
        num_heads=2,
        unidirectional=1,
    )
    for shape in ((2, 2, 3, 3), (1, 2, 3, 3), (2, 1, 3, 3)):
        yield contrib("Attention", x, weights(8, 24), weights(24), None, None, small(*shape), num_heads=2)
        yield contrib("MultiHeadAttention", x, x, x, None, None, small(*shape), num_heads=2)
    for keys in (small(2, 5, 8), small(2, 2, 5, 4)):
        yield contrib("MultiHeadAttention", x, keys, keys, num_heads=2)
    for new, causal in product((small(2, 1, 8), x), (None, 1)):
        past = small(2, 2, 4, 4)
        yield contrib(
            "MultiHeadAttention",
            new,
            new,
            new,
            None,
            None,
            None,
            past,
            past,
            outputs=3,
            num_heads=2,
            unidirectional=causal,
        )
    places: list[Operand] = [[1], [[0, 1, 2], [3, 1, 4]]]
    for sizes, positions, interleaved, part in product(((2, 3, 16), (2, 2, 3, 8)), places, BOTH, (None, 4)):
        table = weights(6, (part or 8) // 2)
        chosen = {"interleaved": interleaved, "rotary_embedding_dim": part, "num_heads": part and 2}
        yield contrib("RotaryEmbedding", small(*sizes), positions, table, table, **chosen)


def norms() -> Iterator[Probe]:
    for dtype, (shape, skip) in product(
        ("float32", "float16"), (((2, 3, 4),) * 2, ((2, 3, 4), (1, 3, 4)), ((2, 3, 4), (3, 4)), ((3, 4),) * 2)
    ):
        x, each = (Fed(shape, dtype), Fed(skip, dtype)), weights(4, dtype=dtype)
        for count in (1, 2, 3):
            yield contrib("SkipLayerNormalization", *x, *[each] * count, epsilon=1e-5)
        for count in (1, 2):
            yield contrib("SkipSimplifiedLayerNormalization", *x, *[each] * count, epsilon=1e-5)
    for dtype, axis in product(("float32", "float16", "float64"), (-1, 1)):
        yield node(
            "SimplifiedLayerNormalization",
            12,
            Fed((2, 3, 4), dtype),
            weights(*(2, 3, 4)[axis:], dtype=dtype),
            axis=axis,
        )
    ids, table = Fed((2, 3), "int32", 0, 5), weights(5, 4)
    for segments, mask, positions in product(BOTH, (None, np.ones((2, 3), np.int32)), (None, ids)):
        operands = ids, ids if segments else None, table, table, table if segments else None, weights(4), weights(4)
        yield contrib("EmbedLayerNormalization", *operands, mask, positions, outputs=2)


def fused() -> Iterator[Probe]:
    for dtype in ("float32", "float16"):
        x = Fed((2, 3, 4), dtype, -2)
        yield from (contrib(op, x) for op in ("Gelu", "FastGelu", "QuickGelu"))
        yield from (contrib(op, x, weights(4, dtype=dtype)) for op in ("BiasGelu", "FastGelu"))
    activations = {"Relu": None, "Tanh": None, "LeakyRelu": [0.1], "Clip": [0.0, 1.0], "HardSigmoid": [0.2, 0.5]}
    for (name, parameters), residual in product(activations.items(), (None, small(1, 2, 3, 3))):
        operands = small(1, 2, 4, 4), weights(2, 2, 2, 2), weights(2), residual
        yield contrib("FusedConv", *operands, activation=name, activation_params=parameters)
    for chosen in combinations(transA=BOTH, transB=BOTH, transBatchA=(None, 0, 1), alpha=(0.5,)):
        yield contrib("FusedMatMul", small(3, 3, 3), small(3, 3, 3), **chosen)
    yield from (contrib("FusedGemm", small(2, 3), weights(3, 4), weights(4), activation=a) for a in ("Relu", "Tanh"))


def quantised() -> Iterator[Probe]:
    scale = Stored((), low=0.1, high=0.3)
    for dtype in ("uint8", "int8"):
        around = scale, Stored((), dtype)
        x = Fed((1, 2, 3, 3), dtype, -20, 40), *around
        for op, shape in product(("QLinearAdd", "QLinearMul"), ((1, 2, 3, 3), (2, 1, 1), ())):
            yield contrib(op, *x, Fed(shape, dtype), *around, *around)
        yield from (
            contrib(op, *x, *around) for op in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool")
        )
        yield contrib("QLinearAveragePool", *x, *around, kernel_shape=[3, 3])
        yield contrib("QLinearConcat", *around, *x, *x, axis=1)
        yield contrib(
            "QLinearSoftmax", *x, floats(1 / 256).reshape(()), np.array(np.iinfo(dtype).min, dtype), axis=-1, opset=13
        )
        for shape in ((), (2,)):
            w, scales, zeros = Stored((3, 2), dtype), Stored(shape, low=0.1, high=0.3), Stored(shape, dtype)
            a = Fed((2, 3), "uint8", 0, 40)
            yield contrib("DynamicQuantizeMatMul", Fed((2, 3)), w, scales, zeros, weights(2))
            yield contrib("MatMulIntegerToFloat", a, w, scale, scales, Stored((), "uint8"), zeros)
            yield contrib("QGemm", a, scale, Stored((), "uint8"), w, scales, zeros)
            yield contrib("QuantizeLinear", Fed((3, 2)), scales, zeros, axis=1 if shape else None)
            yield contrib("DequantizeLinear", Fed((3, 2), dtype), scales, zeros, axis=1 if shape else None)


def probes() -> Iterator[Probe]:
    for family in (blockwise, grouped_attention, attention, norms, fused, quantised):
        yield from family()
