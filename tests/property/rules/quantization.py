import numpy as np

from .. import generator

BYTES = ["int8", "uint8"]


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
    return c.op("DequantizeLinear", levels, *inputs, **attributes) if steps == "both" else levels


@generator("matmul-integer conv-integer qlinear", opsets="10-20", on="opset-9", cases=30)
def integer_layer(c):
    inner = c.size(low=1)
    if c.chance(0.5):
        op, shapes = "MatMul", [(c.size(low=1), inner), (inner, c.size(low=1))]
    else:
        op, shapes = "Conv", [(c.size(low=1), inner, 4, 3), (c.size(low=1), inner, 2, 2)]
    x, w = (c.tensor("uint8", shape) for shape in shapes)
    x_zero, w_zero, y_zero = (c.tensor("uint8", ()) for _ in range(3))
    if c.chance(0.5):
        return c.op(op + "Integer", x, w, x_zero, w_zero)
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
