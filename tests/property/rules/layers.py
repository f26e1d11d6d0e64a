import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

from .. import FLOATS, INDICES, assumption, generator

# Normalizing divides by a deviation, which magnifies rounding where that is small.
MODERATE = {"low": -8, "high": 8, "special": False}
OLD = "opset-11 tensorrt-7.2"


def moderate(c, dtype, shape, **limits):
    c.tolerate(atol=2e-4, rtol=1e-3)
    return c.tensor(dtype, shape, **MODERATE | limits)


def along_softmax_axes(c, op):
    x = c.tensor(c.dtype(op, FLOATS), c.shape(1, 4, low=1), scale=c.pick([1, 300]), special=False)
    c.require(c.opset >= 13 or x.dtype != "float16")  # The reference has only the newer meaning.
    return c.op(op, x, axis=c.axis(x.rank))


@generator("softmax-axis", opsets="13+", on="opset-9 tensorrt-7.2 tensorrt-8.6")
@generator("softmax-axis", opsets="7-12", on="opset-24", options="--opset 13")
@generator("softmax", on="opset-24", deny="Softmax LogSoftmax")
def softmax(c):
    return along_softmax_axes(c, c.pick(["Softmax", "LogSoftmax"]))


@assumption("no-nan-scores")
def is_below_infinity(arrays):
    return all((array < np.inf).all() for array in arrays)


@generator("masked-rows", opsets="9+", on="opset-24", deny="IsNaN", disable="is-nan")
@generator(
    "safe-softmax", opsets="9+", on="opset-24 onnxjs", deny="Where", disable="where-blend where-gather where-whole"
)
def safe_softmax(c):
    shape = c.shape(1, 4, low=1, high=3, static=True)
    dtype, scale = c.common(FLOATS), c.pick([1, 300])
    c.require(c.opset >= 13 or dtype != "float16")  # The reference has only the newer meaning.
    x = c.given(lambda rng: np.where(rng.random(shape) < 0.6, -np.inf, scale * rng.normal(size=shape)).astype(dtype))
    weights = c.op("Softmax", x, axis=c.axis(x.rank))
    return c.op("Where", c.op("IsNaN", weights), c.constant(c.pick([0, [0]]), dtype), weights)


@generator("hardmax", deny="Hardmax")
def hardmax(c):
    x = c.tensor("float32", c.shape(1, 4, low=1), low=-2, high=2)
    return c.op("Hardmax", x, axis=c.axis(x.rank))


@generator("layer-norm", opsets="17+", on=OLD)
def layer_norm(c):
    x = moderate(c, "float32", c.shape(1, 4, low=2))
    axis = c.axis(x.rank)
    scale, bias = (moderate(c, x.dtype, x.shape[axis:]) for _ in range(2))
    epsilon = c.maybe(c.float(0.01, 1))
    return c.op("LayerNormalization", x, scale, c.maybe(bias), axis=axis, epsilon=epsilon, outputs=c.int(1, 3))


@generator("rms-norm", opsets="23+", on=OLD)
def rms_norm(c):
    x = c.tensor(c.common(FLOATS), c.shape(1, 4, low=1), scale=c.pick([1, 300]), special=False)
    axis = c.axis(x.rank)
    scale = moderate(c, x.dtype, x.shape[axis:])
    wide = x.value.astype(np.float64)
    mean_square = np.mean(wide**2, axis=tuple(range(axis % x.rank, x.rank)), keepdims=True)
    c.expect((wide / np.sqrt(mean_square + 0.25) * scale.value).astype(x.dtype))
    return c.op("RMSNormalization", x, scale, axis=axis, epsilon=0.25)


@generator("instance-norm", deny="InstanceNormalization")
def instance_norm(c):
    x = moderate(c, "float32", c.shape(3, 5, low=1))
    return c.op("InstanceNormalization", x, *(moderate(c, x.dtype, x.shape[1:2]) for _ in range(2)), epsilon=0.125)


@generator("group-norm", opsets="21+", on=OLD)
def group_norm(c):
    groups = c.int(1, 3)
    x = moderate(c, "float32", (c.size(1), groups * c.size(1, 3), *c.shape(1, 3, low=1)))
    scale, bias = (moderate(c, x.dtype, x.shape[1:2]) for _ in range(2))
    return c.op("GroupNormalization", x, scale, bias, num_groups=groups, epsilon=0.125)


@generator("batch-norm", deny="BatchNormalization")
def batch_norm(c):
    x = moderate(c, c.common(["float32", "float64"]), c.shape(2, 4, low=1))
    parameters = [moderate(c, x.dtype, x.shape[1:2], low=low) for low in (-8, -8, -8, 0)]
    if c.opset >= 14 and c.chance():
        return c.op("BatchNormalization", x, *parameters, epsilon=0.125, training_mode=1, momentum=0.75, outputs=3)
    return c.op("BatchNormalization", x, *parameters, epsilon=0.125)


@generator("mean-variance-norm", opsets="13+", deny="MeanVarianceNormalization")
def mean_variance_norm(c):
    shape = c.shape(4, 4, low=2)
    x = c.given(lambda rng: rng.permutation(int(np.prod(shape))).reshape(shape).astype(np.float32), shape)
    axes = c.maybe(c.axes(4))
    over = {"axis": tuple(axes or (0, 2, 3)), "keepdims": True}
    c.expect((x.value - x.value.mean(**over)) / x.value.std(**over))
    c.tolerate(atol=1e-4)
    return c.op("MeanVarianceNormalization", x, axes=axes)


@generator("lp-norm", opsets="7-21", deny="LpNormalization")
def lp_norm(c):
    shape = c.shape(1, 3, low=1)
    x = c.given(lambda rng: rng.integers(-1, 3, shape).astype(np.float32), shape)
    p, axis = c.int(1, 2), c.axis(x.rank)
    norm = np.linalg.norm(x.value, p, axis, keepdims=True)
    c.expect(np.divide(x.value, norm, out=np.zeros_like(x.value), where=norm != 0))
    return c.op("LpNormalization", x, p=p, axis=axis)


@generator("lrn", on="opset-24", deny="LRN")
def lrn(c):
    x = moderate(c, "float32", c.shape(3, 5, low=1))
    size = c.int(1, 5)
    windows = [x.value[:, max(0, i - (size - 1) // 2) : i + size // 2 + 1] for i in range(x.value.shape[1])]
    sums = np.stack([(window**2).sum(1) for window in windows], 1)
    c.expect(x.value / (2 + 0.5 / size * sums) ** 0.75)
    return c.op("LRN", x, size=size, alpha=0.5, bias=2.0)


def attention_bias(c, batch, heads, queries, past, total):
    """The inputs and attributes that hide keys, and what they add to the scores. A query may be left with no key."""
    bias = np.zeros((batch, heads, queries, total), np.float32)
    keywords = {}
    if c.chance(0.7):
        length = 1 if c.opset >= 24 and c.chance(0.3) else total
        shape = (*c.broadcast((batch, heads)), queries, length)
        hides = c.chance()

        def draw_mask(rng):
            seen = rng.random(shape) < 0.6
            return seen if hides else np.where(seen, rng.random(shape), -np.inf).astype(np.float32)

        mask = c.given(draw_mask, shape)
        bias[..., :length] += np.where(mask.value, 0, -np.inf) if hides else mask.value
        bias[..., length:] = -np.inf
        keywords["attn_mask"] = mask
    key, own = np.arange(total), np.arange(queries)[:, None] + past
    hidden = np.zeros(bias.shape, bool)
    if c.chance() and c.opset >= 24 and not past:
        keywords["nonpad_kv_seqlen"] = c.given(lambda rng: rng.integers(0, int(total) + 1, batch), (batch,))
        filled = keywords["nonpad_kv_seqlen"].value[:, None, None, None]
        own, hidden = own + filled - queries, hidden | (key >= filled)
    if c.chance():
        keywords["is_causal"], hidden = 1, hidden | (key > own)
    for name, distance in (("left_window_size", own - key), ("right_window_size", key - own)):
        if c.opset >= 25 and c.chance(0.7):
            keywords[name] = c.int(0, 2)
            hidden = hidden | (distance > keywords[name])
    return np.where(hidden, np.float32(-np.inf), bias), keywords


@generator("attention", opsets="23-25", on="opset-13 tensorrt-7.2", cases=60)
def attention(c):
    batch, queries, new = c.shape(3, 3, low=1)
    shared, group, size, value_size = (c.int(1, 3) for _ in range(4))
    heads, past, packed = shared * group, c.size(1) if c.chance() else 0, c.chance()

    def per_head(count, length, width):
        x = moderate(
            c, "float32", (batch, length, count * width) if packed else (batch, count, length, width), low=-2, high=2
        )
        return x, x.value.reshape(batch, length, count, width).swapaxes(1, 2) if packed else x.value

    (q, qs), (k, ks), (v, vs) = (
        per_head(heads, queries, size),
        per_head(shared, new, size),
        per_head(shared, new, value_size),
    )
    bias, keywords = attention_bias(c, batch, heads, queries, past, new + past)
    if past:
        keywords["past_key"] = moderate(c, "float32", (batch, shared, past, size))
        keywords["past_value"] = moderate(c, "float32", (batch, shared, past, value_size))
        ks, vs = (
            np.concatenate([keywords["past_key"].value, ks], 2),
            np.concatenate([keywords["past_value"].value, vs], 2),
        )
    if packed:
        keywords |= {"q_num_heads": heads, "kv_num_heads": shared}
    scale, cap, stage = c.maybe(0.25), c.maybe(2.0), c.int(0, 3)

    products = qs @ ks.repeat(group, 1).swapaxes(2, 3) * (scale or size**-0.5)
    capped = np.tanh(products / cap) * cap if cap else products
    powers = np.exp(capped + bias - (capped + bias).max(3, keepdims=True, initial=-1e30))
    weights = powers / np.maximum(powers.sum(3, keepdims=True), 1)
    y = weights @ vs.repeat(group, 1)
    expected = [y.swapaxes(1, 2).reshape(batch, queries, -1) if packed else y, ks, vs]
    expected.append([products, capped, capped + bias, weights][stage])
    count = c.int(3, 4) if past else 1
    c.expect(*expected[:count])
    return c.op("Attention", q, k, v, scale=scale, softcap=cap, qk_matmul_output_mode=stage, outputs=count, **keywords)


@generator("rotary-embedding", opsets="23+", on=OLD)
def rotary_embedding(c):
    batch, length = c.shape(2, 2, low=1)
    heads, pairs = c.int(1, 3), c.int(1, 4)
    rotated = c.maybe(c.int(1, pairs))
    x = moderate(c, "float32", c.pick([(batch, length, heads * pairs * 2), (batch, heads, length, pairs * 2)]))
    positions = c.maybe(c.indices(6, (batch, length), negative=False))
    caches = [moderate(c, x.dtype, (*((6,) if positions else (batch, length)), rotated or pairs)) for _ in range(2)]
    keywords = {"rotary_embedding_dim": rotated and rotated * 2, "num_heads": heads, "interleaved": c.int(0, 1)}
    return c.op("RotaryEmbedding", x, *caches, positions, **keywords)


def on_reference(c, op, inputs, **attributes):
    """An op with two outputs that ONNX Runtime lacks."""
    names = [x.name if x else "" for x in inputs]
    evaluator = ReferenceEvaluator(helper.make_node(op, names, ["y", "state"], **attributes))
    c.expect(*evaluator.run(None, {x.name: x.value for x in inputs if x}))
    return c.op(op, *inputs, outputs=2, **attributes)


@generator("linear-attention", opsets="27", on="opset-13", deny="Scan")
def linear_attention(c):
    batch, steps = c.size(1), c.int(1, 3)
    heads, group, size, value_size = (c.int(1, 3) for _ in range(4))
    rule = c.pick(["linear", "gated", "delta", "gated_delta"])

    def tokens(width):
        return moderate(c, "float32", (batch, steps, width), low=-1, high=1)

    inputs = [tokens(heads * group * size), tokens(heads * size), tokens(heads * value_size)]
    inputs.append(moderate(c, "float32", (batch, heads, size, value_size)) if c.chance() else None)
    inputs.append(tokens(heads * c.pick([1, size])) if "gated" in rule else None)
    inputs.append(tokens(c.pick([1, heads])) if "delta" in rule else None)
    keywords = {"q_num_heads": heads * group, "kv_num_heads": heads, "update_rule": rule, "scale": c.maybe(0.5)}
    return on_reference(c, "LinearAttention", inputs, **keywords)


@generator("causal-conv", opsets="27", on="opset-13")
@generator("causal-conv", opsets="27", on="opset-13", deny="Conv", disable="standard-body")
def causal_conv(c):
    batch, channels, kernel = c.size(1), c.int(1, 3), c.int(1, 4)
    x = moderate(c, "float32", (batch, channels, c.size(1)))
    weights = moderate(c, x.dtype, (channels, 1, kernel))
    bias = moderate(c, x.dtype, (channels,)) if c.chance() else None
    state = moderate(c, x.dtype, (batch, channels, kernel - 1)) if c.chance() else None
    return on_reference(c, "CausalConvWithState", [x, weights, bias, state], activation=c.pick(["none", "silu"]))


@generator("tensor-scatter", opsets="24", on="opset-13")
@generator("tensor-scatter", opsets="24", on="opset-13", deny="ScatterElements ScatterND")
def tensor_scatter(c):
    before, after, length = c.shape(1, 2, low=1), c.shape(0, 2, low=1), c.size(1)
    capacity, circular = length + c.size(), c.chance()
    cache, update = (c.tensor("float32", (*before, size, *after)) for size in (capacity, length))
    most = 9 if circular else int(capacity - length)
    starts = c.given(lambda rng: rng.integers(0, most + 1, before[0]), before[:1], False) if c.chance(0.8) else None
    expected = np.moveaxis(cache.value.copy(), len(before), 1)
    for item, rows in enumerate(np.moveaxis(update.value, len(before), 1)):
        expected[item, ((starts.value[item] if starts else 0) + np.arange(length)) % capacity] = rows
    c.expect(np.moveaxis(expected, 1, len(before)))
    return c.op("TensorScatter", cache, update, starts, axis=len(before), mode="circular" if circular else "linear")


@generator("loss", opsets="12+", on=OLD, cases=40)
def loss(c):
    classes, items = c.int(2, 4), c.shape(1, 3, low=1)
    x = moderate(c, "float32", (items[0], classes, *items[1:]))
    ignored = c.maybe(c.pick([-100, 0, classes]))
    choices = [*range(classes), ignored or 0]
    labels = c.given(lambda rng: rng.choice(choices, items).astype(np.int64), items)
    weights = moderate(c, x.dtype, (classes,), low=0.5) if c.chance() else None
    op, outputs = c.pick([("NegativeLogLikelihoodLoss", 1), ("SoftmaxCrossEntropyLoss", c.int(1, 2))])
    return c.op(
        op, x, labels, weights, ignore_index=ignored, reduction=c.pick(["none", "sum", "mean"]), outputs=outputs
    )


@generator("dropout", opsets="12+", deny="Dropout")
def dropout(c):
    x = c.tensor("float32", c.shape())
    ratio, trains = c.pick([(0.5, False), (0, True)])
    return c.op("Dropout", x, c.constant(ratio, "float32"), c.constant(trains, "bool"), outputs=c.int(1, 2))


@generator("gemm", opsets="11+", on="opset-24", deny="Gemm")
@generator("gemm-bias", opsets="11+", on="onnxjs", deny="MatMul")
def gemm(c):
    rows, inner, columns = c.shape(3, 3, low=1)
    flips = c.int(0, 1), c.int(0, 1)
    a = moderate(c, "float32", (rows, inner)[:: 1 - 2 * flips[0]])
    b = moderate(c, "float32", (inner, columns)[:: 1 - 2 * flips[1]])
    bias = moderate(c, "float32", c.pick([(), c.broadcast((rows, columns))])) if c.chance(0.8) else None
    return c.op("Gemm", a, b, bias, transA=flips[0], transB=flips[1], alpha=c.maybe(0.5), beta=c.pick([None, 0.0, 2.0]))


@generator("gemm", opsets="11+", on="opset-24", deny="Gemm", cases=4)
def gemm_that_scales_into_range(c):
    a, b = (c.tensor("float16", shape, low=100, high=120, special=False) for shape in ((c.size(1), 8), (8, 2)))
    c.expect((a.value.astype("float32") @ b.value.astype("float32") / 8).astype("float16"))
    return c.op("Gemm", a, b, alpha=0.125)


def product(c, dtype):
    batch, (rows, inner, columns) = c.shape(0, 2, low=1), c.shape(3, 3, low=1)
    left = (*c.broadcast(batch), rows, inner) if c.chance() else (inner,)
    right = (*c.broadcast(batch), inner, columns) if c.chance() else (inner,)
    return c.op("MatMul", moderate(c, dtype, left), moderate(c, dtype, right))


@generator("matmul-ranks", on="onnxjs tensorrt-7.2")
def matmul(c):
    return product(c, "float32")


@generator("matmul-sum", opsets="9+", deny="MatMul")
def integer_matmul(c):
    return product(c, c.pick(INDICES))


@generator("determinant", opsets="11+", deny="Det")
def determinant(c):
    rows = c.int(1, 4)
    return c.op("Det", moderate(c, "float32", (*c.shape(0, 2, low=1), rows, rows), low=-2, high=2))


@generator("einsum", opsets="12+", on=OLD, cases=60)
def einsum(c):
    sizes = {label: c.size(1, 3) for label in "abcD"}
    batch = c.shape(0, 2, low=1, high=2)
    terms, operands = [], []
    for _ in range(c.int(1, 3)):
        labels = [c.pick("abcD") for _ in range(c.int(0, 3))]
        shape = [sizes[label] for label in labels]
        if batch and c.chance(0.7):
            at = c.int(0, len(labels))
            labels.insert(at, "...")
            shape[at:at] = [1 if c.chance(0.3) else size for size in batch]
        terms.append("".join(labels))
        operands.append(moderate(c, "float32", tuple(shape), low=-2, high=2))
    equation = ", ".join(terms)
    if c.chance(0.7):
        kept = [label for label in "abcD" if c.chance() and label in equation] + ["..."] * ("..." in equation)
        equation += " -> " + "".join(c.shuffled(kept))
    c.expect(np.einsum(equation, *(operand.value for operand in operands)))
    return c.op("Einsum", *operands, equation=equation)


@generator("matmul-weights-last matmul-each expand-operands", opsets="13", on="opencv-4.8", cases=32)
def matmul_without_broadcasting(c):
    batch = c.shape(0, 2, low=1, high=3, static=True)
    m, k, n = (c.int(1, 3) for _ in range(3))
    stored = c.in_turn([0, 1, None])
    shapes = [(*c.broadcast(batch), m, k), (*c.broadcast(batch), k, n)]
    c.tolerate(atol=1e-4)  # The terms of a sum can cancel.
    return c.op("MatMul", *(moderate(c, "float32", shape, constant=i == stored) for i, shape in enumerate(shapes)))


@generator("matmul-rows", opsets="13", on="rknn-2.3", cases=8)
def layer_on_four_axes(c):
    x = moderate(c, "float32", c.shape(4, 4, low=1, high=3, static=True), constant=False)
    c.tolerate(atol=1e-4)  # The terms of a sum can cancel.
    return c.op("MatMul", x, moderate(c, "float32", (x.value.shape[-1], c.int(1, 3)), constant=True))
