import numpy as np

from .. import generator

BYTES = ["int8", "uint8"]
RUNTIME = {"domain": "com.microsoft"}


def scales(c, shape):
    """Powers of two, so that no order of rounding can move a value to the next level."""
    return c.given(lambda rng: np.asarray(2.0 ** rng.integers(-6, 1, shape), "float32"))


def parameters(c, shape, dtype):
    """A scale and a zero point, per tensor, per axis or per block, with their attributes."""
    axis, kind = c.axis(len(shape)), c.pick(["tensor", "axis", "block"] if c.opset >= 21 else ["tensor", "axis"])
    sizes, attributes = (), {}
    if kind == "axis":
        sizes, attributes = (shape[axis],), {"axis": axis}
    if kind == "block":
        sizes, attributes = list(shape), {"axis": axis, "block_size": 2}
        sizes[axis] = (shape[axis] + 1) // 2
    return [scales(c, tuple(sizes)), c.tensor(dtype, tuple(sizes))], attributes


@generator("quantize-linear dequantize-linear quantize-pair", opsets="13+", on="opset-9", cases=40)
def quantize(c):
    shape, dtype, steps = c.shape(1, 3, low=2), c.pick(BYTES), c.pick(["quantize", "dequantize", "both"])
    inputs, attributes = parameters(c, shape, dtype)
    if steps == "dequantize":
        return c.op("DequantizeLinear", c.tensor(dtype, shape), *inputs, **attributes)
    levels = c.op("QuantizeLinear", c.tensor("float32", shape, low=-300, high=300), *inputs, **attributes)
    if steps == "quantize":
        return levels
    return c.op("DequantizeLinear", levels, *inputs, **attributes)


@generator("matmul-integer conv-integer qlinear", opsets="10-20", on="opset-9", cases=30)
def integer_layer(c):
    inner = c.size(low=1)
    if c.chance(0.5):
        op, shapes = "MatMul", [(c.size(low=1), inner), (inner, c.size(low=1))]
    else:
        op, shapes = "Conv", [(c.size(low=1), inner, 4, 3), (c.size(low=1), inner, 2, 2)]
    x, w = (c.tensor("uint8", shape) for shape in shapes)
    x_zero, w_zero = (c.tensor("uint8", ()) for _ in range(2))
    if c.chance(0.5):
        return c.op(op + "Integer", x, w, x_zero, w_zero)
    y_zero = c.tensor("uint8", (), constant=False)
    return c.op("QLinear" + op, x, scales(c, ()), x_zero, w, scales(c, ()), w_zero, c.constant(4, "float32"), y_zero)


@generator("matmul-exact-float", opsets="10-20", on="tensorrt-8.6 tensorrt-10.15", cases=12)
def long_integer_product(c):
    """Large levels, so that long sums pass 2^24."""
    inner = c.pick([c.size(low=1), c.size(250, 260), c.size(600, 1100)])
    a = c.tensor("uint8", (*c.shape(1, 2, low=1), inner), low=200, high=255)
    b = c.tensor("uint8", (inner, c.size(low=1)), low=200, high=255)
    return c.op("MatMulInteger", a, b, c.tensor("uint8", (), high=9), c.tensor("uint8", (), high=9))


@generator("store-dequantized", opsets="13-20", on="tensorrt-7.2")
def quantized_weights(c):
    shape = (2, 2, c.int(1, 2), c.int(1, 2))
    sizes, attributes = c.pick([((), {}), ((2,), {"axis": 0})])
    inputs = [c.constant(2.0 ** -np.arange(2, 4)[: len(sizes) + 1].reshape(sizes), "float32")]
    inputs.append(c.constant(np.zeros(sizes), "int8"))
    if c.chance():
        levels = c.tensor("int8", shape, constant=True)
    else:
        levels = c.op(
            "QuantizeLinear", c.tensor("float32", shape, low=-40, high=40, constant=True), *inputs, **attributes
        )
    x = c.tensor("float32", (c.size(low=1), 2, *c.shape(2, 2, low=2)), low=-1, high=1, constant=False)
    c.tolerate(atol=1e-4)  # The terms of a sum can cancel.
    return c.op(c.pick(["Conv", "ConvTranspose"]), x, c.op("DequantizeLinear", levels, *inputs, **attributes))


@generator("dynamic-quantize", opsets="11+", on="opset-10 tensorrt-8.6", cases=12)
def dynamic_quantize(c):
    low, high = c.in_turn([(0, 0), (-3, 3), (1, 5), (-5, -1)])
    x = c.tensor("float32", c.shape(low=1), low=low, high=high, special=False)
    levels, scale, zero_point = c.op("DynamicQuantizeLinear", x, outputs=3)
    c.tolerate(atol=(high - low) / 150)  # A value on the border of two levels may go to either.
    return [c.op("DequantizeLinear", levels, scale, zero_point), scale]


@generator("quantize-weights", opsets="13-17", on="tensorrt-8.0 tensorrt-8.5")
def stored_integers(c):
    shape = (c.int(1, 4), c.int(2, 4))
    sizes, attributes = c.pick([((), {}), (shape[1:], {}), (shape[:1], {"axis": 0})])
    steps = np.array([c.int(1, 10**6) * 10.0 ** c.int(-12, 0) for _ in range(int(np.prod(sizes)))]).reshape(sizes)
    zero = c.maybe(c.constant(np.zeros(sizes), "int8"))
    weights = c.op(
        "DequantizeLinear", c.tensor("int8", shape, constant=True), c.constant(steps, "float32"), zero, **attributes
    )
    return c.op("Mul", c.tensor("float32", shape, low=-1, high=1, constant=False), weights)


def grid(c, step, dtype="uint8", zero=None):
    """A constant scale and zero point."""
    middle = 128 if dtype == "uint8" else 0
    return [c.constant(step, "float32"), c.constant(middle + c.int(-20, 20) if zero is None else zero, dtype)]


def reals(c, *shape, limit=2):
    return c.tensor("float32", shape, low=-limit, high=limit, special=False, constant=False)


def stored(c, dtype, *shape):
    return c.tensor(dtype, shape, constant=True)


@generator("qoperator", opsets="13-17", on="opset-13", cases=24)
def runtime_qoperator(c):
    """Each op between the levels of its operands and the numbers of its result, which may be one step off at a tie."""
    kinds = "Add Mul Sigmoid LeakyRelu Softmax AveragePool GlobalAveragePool Concat Where Conv Gemm FloatGemm"
    kind, dtype, step = c.in_turn(kinds.split()), "uint8", 1 / 32
    shape = (c.size(low=1), 3) if "Gemm" in kind else (c.size(1, 2), 3, 4, 3)

    def operand():
        parameters = grid(c, c.float(0.015, 0.03), dtype)
        return [c.op("QuantizeLinear", reals(c, *shape), *parameters), *parameters]

    result = grid(c, step, dtype)
    attributes = {}
    if kind in ("Add", "Mul"):
        inputs = operand() + operand() + result
    elif kind == "Concat":
        inputs, attributes = result + operand() + operand() + operand(), {"axis": c.axis(4)}
    elif kind == "Where":
        inputs = [c.tensor("bool", shape), *operand(), *operand(), *result]
    elif kind == "Conv":
        weights = [stored(c, dtype, 2, 3, 2, 2), c.constant([0.002, 0.003], "float32"), c.constant(120, dtype)]
        inputs = operand() + weights + result + [c.constant([900, -4000], "int32")]
        attributes = {"channels_last": c.int(0, 1), "pads": [0, 1, 1, 0]}
    elif "Gemm" in kind:
        attributes = {"transB": c.int(0, 1), "alpha": c.pick([1.0, 0.5])}
        weights = stored(c, dtype, *((2, 3) if attributes["transB"] else (3, 2)))
        inputs = [*operand(), weights, c.constant([0.002, 0.003], "float32"), c.constant([120, 131], dtype)]
        inputs.append(c.constant(c.pick([[900, -4000], [[700]]]), "int32"))
        c.tolerate(atol=1e-5)
        if kind == "FloatGemm":
            return c.op("QGemm", *inputs, **attributes, **RUNTIME)
        inputs += result
    else:
        inputs = operand() + result
        attributes = {
            "LeakyRelu": {"alpha": 0.3},
            "Softmax": {"axis": c.axis(4), "opset": c.pick([11, 13])},
            "AveragePool": {"kernel_shape": [2, 2], "pads": [1, 0, 0, 1], "count_include_pad": c.int(0, 1)},
            "GlobalAveragePool": {"channels_last": c.int(0, 1)},
        }.get(kind, {})
    c.tolerate(atol=1.01 * step)
    op = "QGemm" if kind == "Gemm" else "QLinear" + kind
    return c.op("DequantizeLinear", c.op(op, *inputs, **attributes, **RUNTIME), *result)


@generator("qoperator signed-levels", opsets="13-17", on="tensorrt-8.2 tensorrt-8.6", cases=8)
def symmetric_layer(c):
    """With powers of two as scales, every sum is exact, and so is the result."""
    conv, x_grid, y_grid = c.chance(), grid(c, 1 / 64, zero=128), grid(c, 1 / 16, zero=128)
    x = c.op("QuantizeLinear", reals(c, c.size(1, 2), 3, 4, 3), *x_grid)
    weights = stored(c, "uint8", *((2, 3, 2, 2) if conv else (3, 2)))
    steps = c.pick([2.0**-8, [2.0**-8, 2.0**-7]])
    w_grid = [c.constant(steps, "float32"), c.constant(np.full(np.shape(steps), 128), "uint8")]
    y = c.op("QLinearConv" if conv else "QLinearMatMul", x, *x_grid, weights, *w_grid, *y_grid)
    return c.op("DequantizeLinear", y, *y_grid)


@generator("quantized-move", opsets="13", on="tensorrt-8.6", cases=14)
def moved_levels(c):
    parameters = grid(c, c.float(0.01, 0.03), "int8", zero=0)
    levels = c.op("QuantizeLinear", reals(c, c.size(1, 2), 2, 4, 4), *parameters)
    move = c.in_turn(
        [
            lambda: c.op("MaxPool", levels, kernel_shape=[2, 2], pads=[1, 1, 0, 0]),
            lambda: c.op("Pad", levels, [0, 0, 1, 0, 0, 0, 0, 2], c.maybe(c.constant(-7, "int8"))),
            lambda: c.op("Concat", levels, c.op("Transpose", levels, perm=[0, 1, 3, 2]), axis=1),
            lambda: c.op("Split", levels, axis=1, outputs=2)[1],
            lambda: c.op("Resize", levels, None, c.constant([1, 1, 2, 2], "float32")),
            lambda: c.op("Gather", stored(c, "int8", 5, 3), c.indices(5, (2,), constant=False)),
            lambda: c.op("Reshape", levels, [0, -1]),
        ]
    )
    return c.op("DequantizeLinear", move(), *parameters)


@generator("dequantize", opsets="13-17", on="tensorrt-8.2 opset-9", cases=16)
def unrounded(c):
    """Ranges that cut off much, as that of a dropped Relu does, with a function of the clipped tensor behind them."""
    dtype, step = c.pick(BYTES), 1 / 64

    def pair(x, zero):
        parameters = grid(c, step, dtype, zero=zero - (128 if dtype == "int8" else 0))
        return c.op("DequantizeLinear", c.op("QuantizeLinear", x, *parameters), *parameters)

    x = pair(reals(c, c.size(low=1), 8, limit=6), c.pick([0, 40, 200]))
    y = c.in_turn([lambda: c.op("Tanh", x), lambda: c.op("Mul", x, c.op("Sigmoid", x)), lambda: c.op("Neg", x)])()
    c.tolerate(atol=1.6 * step)
    identity = c.op("DequantizeLinear", c.constant(np.eye(8) * 64, "int8"), *grid(c, 1 / 64, "int8", zero=0))
    return c.op("MatMul", pair(y, c.pick([0, 10, 70, 250])), identity)


def dynamic_product(c, op, x, shape, scale_shape):
    """A layer as ONNX Runtime's quantize_dynamic writes it."""
    levels, scale, zero = c.op("DynamicQuantizeLinear", x, outputs=3)
    sums = c.op(op, levels, stored(c, "uint8", *shape), zero, c.constant(c.int(100, 150), "uint8"))
    steps = c.constant(np.linspace(0.002, 0.004, int(np.prod(scale_shape))).reshape(scale_shape), "float32")
    return c.op("Mul", c.cast(sums, "float32"), c.op("Mul", scale, steps))


@generator("product-in-float", opsets="11-17", on="tensorrt-8.2 opset-9", cases=10)
def dynamic_matmul(c):
    low, high = c.in_turn([(-3, 3), (1, 5), (-5, -1), (0, 0)])
    x = c.tensor("float32", (c.size(low=1), 6), low=low, high=high, special=False, constant=False)
    return dynamic_product(c, "MatMulInteger", x, (6, 3), c.pick([(), (3,)]))


@generator("dequantize-dynamic", opsets="11-17", on="tensorrt-8.2", cases=8)
def dynamic_conv(c):
    y = dynamic_product(c, "ConvInteger", reals(c, 1, 2, 3, 3), (3, 2, 2, 1), c.pick([(), (1,), (3, 1, 1)]))
    c.tolerate(atol=4 * (2 / 255) * 0.62)  # Four terms, each half a step times the largest weight.
    return c.op(
        "Add", y, c.tensor("float32", c.pick([(1, 3, 1, 1), (3,)]), low=-1, high=1, special=False, constant=True)
    )


@generator("quantized-contrib", opsets="13-17", on="opset-13 tensorrt-8.6", cases=12)
def runtime_dynamic(c):
    kind = c.in_turn(["DynamicQuantizeMatMul", "MatMulIntegerToFloat", "QAttention", "QEmbedLayerNormalization"])
    x, columns = reals(c, c.size(1, 2), c.size(2, 3), 4), c.pick([(), (12,)])
    weights, bias = stored(c, "uint8", 4, 12), c.constant(np.linspace(-1, 1, 12), "float32")
    step = c.constant(np.linspace(0.004, 0.008, int(np.prod(columns))).reshape(columns), "float32")
    zero = c.tensor("uint8", columns, low=110, high=140, constant=True)
    c.tolerate(atol=1e-4)
    if kind == "DynamicQuantizeMatMul":
        return c.op(kind, x, weights, step, zero, bias, **RUNTIME)
    if kind == "QEmbedLayerNormalization":
        ids = [c.indices(5, (2, 3), "int32", constant=False, negative=False) for _ in range(2)]
        tables = [stored(c, "uint8", *shape) for shape in [(5, 4), (5, 4), (5, 4), (4,), (4,)]]
        steps, zeros = zip(*(grid(c, c.float(0.005, 0.02)) for _ in tables), strict=True)
        return c.op(kind, *ids, *tables, None, *steps, *zeros, epsilon=0.1, outputs=2, **RUNTIME)[0]
    levels, scale, x_zero = c.op("DynamicQuantizeLinear", x, outputs=3)
    if kind == "QAttention":
        return c.op(kind, levels, weights, bias, scale, step, None, x_zero, zero, num_heads=2, **RUNTIME)
    return c.op(kind, levels, weights, scale, step, x_zero, zero, bias, **RUNTIME)


@generator("quantized-lstm", opsets="13-17", on="opset-13 tensorrt-8.6", cases=8)
def runtime_lstm(c):
    direction = c.pick(["forward", "bidirectional"])
    count = 1 if direction == "forward" else 2
    sizes = c.pick([(count,), (count, 8)])
    inputs = [reals(c, c.size(1, 3), c.size(1, 2), 3), stored(c, "uint8", count, 3, 8), stored(c, "uint8", count, 2, 8)]
    inputs += [c.constant(np.linspace(-1, 1, count * 16).reshape(count, 16), "float32"), None, None, None, None]
    for _ in range(2):
        steps = np.linspace(0.002, 0.005, int(np.prod(sizes))).reshape(sizes)
        inputs += [c.constant(steps, "float32"), c.constant(np.full(sizes, c.int(120, 135)), "uint8")]
    c.tolerate(atol=0.02)  # The original rounds its input to steps of 1/64.
    return c.op("DynamicQuantizeLSTM", *inputs, hidden_size=2, direction=direction, outputs=3, **RUNTIME)


@generator("weights-sign", opsets="10-15", on="onnxruntime-1.10", cases=6)
def signed_weights(c):
    x, weights = c.tensor("uint8", (c.size(1, 2), 2, 3, 3), constant=False), stored(c, "int8", 2, 2, 1, 1)
    # Small levels, whose products no kernel saturates.
    x = c.op("QuantizeLinear", c.cast(x, "float32"), *grid(c, 4, zero=0))
    return c.op("ConvInteger", x, weights, c.constant(9, "uint8"), c.maybe(c.constant(c.int(-9, 9), "int8")))
