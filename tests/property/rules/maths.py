import functools
import math

import numpy as np

from .. import FLOATS, INDICES, INTEGERS, assumption, generator


@generator("erf", opsets="9+", on="opset-24 onnxjs", deny="Erf", total=True)
def erf(c):
    x = c.tensor(c.common(FLOATS), c.shape(static=c.target == "onnxjs"), scale=c.pick([0.5, 1, 300]))
    c.expect(np.vectorize(math.erf, otypes=[x.dtype])(x.value))
    c.tolerate(atol=1e-3 if x.dtype == "float16" else 3e-7, rounding=False)
    return c.op("Erf", x)


@generator("pow-multiply", on="opset-24", deny="Pow", cases=40, total=True)
def whole_power(c):
    x = c.tensor(c.dtype("Pow", FLOATS * 2 + INDICES), c.shape(), low=-3, high=3)
    exponent = c.int(1, 7) * (c.pick([1, -1]) if x.dtype.kind == "f" else 1)
    dtype = c.pick([x.dtype, "int64", "float32"]) if c.opset >= 12 else x.dtype
    return c.op("Pow", x, c.constant(np.full((1,) * c.int(0, 3), exponent), dtype))


@generator("gelu", opsets="20+", on="opset-19 tensorrt-7.2")
def gelu(c):
    c.tolerate(atol=1e-6)
    return c.op("Gelu", c.tensor(c.common(FLOATS), c.shape(), low=-60, high=60), approximate=c.maybe("tanh"))


@generator("swish mish hard-swish", opsets="24", on="opset-13")
def gated(c):
    op = c.pick(["Swish", "Mish", "HardSwish"])
    c.tolerate(atol=1e-6)
    alpha = c.maybe(c.float(0.1, 2)) if op == "Swish" else None
    return c.op(op, c.tensor(c.common(FLOATS), c.shape(), low=-80, high=80), alpha=alpha)


ACTIVATIONS = {
    "HardSigmoid": ["alpha", "beta"],
    "Softplus": [],
    "Softsign": [],
    "LeakyRelu": ["alpha"],
    "Elu": ["alpha"],
    "Celu": ["alpha"],
    "Selu": ["alpha", "gamma"],
    "ThresholdedRelu": ["alpha"],
    "Shrink": ["bias", "lambd"],
}


@generator(
    "hard-sigmoid softplus softsign leaky-relu exponential-unit thresholded-relu shrink",
    opsets="12+",
    on="opset-24",
    deny=" ".join(ACTIVATIONS),
    cases=60,
)
def activation(c):
    op = c.pick(list(ACTIVATIONS))
    c.tolerate(atol=1e-6)
    x = c.tensor(c.dtype(op, FLOATS), c.shape(), scale=c.pick([1, 30]))
    return c.op(op, x, **{name: c.maybe(c.float(0.1, 2)) for name in ACTIVATIONS[op]})


@generator("leaky-relu", opsets="9+", on="opset-24", deny="PRelu")
def prelu(c):
    x = c.tensor(c.dtype("PRelu", FLOATS), c.shape())
    return c.op("PRelu", x, c.tensor(x.dtype, c.broadcast(x.shape), special=False))


@generator("relu", opsets="14+", on="opset-24", deny="Relu")
def relu(c):
    return c.op("Relu", c.tensor(c.dtype("Relu"), c.shape(), nan=False))


@generator(
    "abs sign reciprocal ceil round", opsets="11+", on="opset-24", deny="Abs Sign Reciprocal Ceil Round", cases=50
)
@generator("sign round", opsets="11+", on="tensorrt-7.2", cases=30)
def unary(c):
    op = c.pick(["Abs", "Sign", "Reciprocal", "Ceil", "Round"])
    if op == "Round" and c.chance(0.5):
        shape = c.shape()
        return c.op(op, c.given(lambda rng: (rng.integers(-20, 20, shape) / 2).astype("float32")))
    return c.op(op, c.tensor(c.dtype(op), c.shape(), nan=op != "Sign"))


@generator("neg", on="opset-24", deny="Neg")
def negation(c):
    return c.op("Neg", c.tensor(c.dtype("Neg"), c.shape()))


@generator("mod-integer", opsets="10+", deny="Mod", cases=40)
def integer_remainder(c):
    x = c.tensor(c.dtype("Mod", INTEGERS), c.shape())
    shape, fmod = c.broadcast(x.shape), c.int(0, 1)
    divisors = [2, 3, 7, 100] + ([-2, -3, -7] if x.dtype.kind == "i" else [])
    y = c.given(lambda rng: np.asarray(rng.choice(divisors, shape), x.dtype))
    c.expect((np.fmod if fmod else np.mod)(x.value, y.value))
    return c.op("Mod", x, y, fmod=fmod)


@generator("mod-float", opsets="10+", deny="Mod")
def float_remainder(c):
    x = c.tensor(c.common(FLOATS), c.shape(), low=-50, high=50)
    shape = c.broadcast(x.shape)
    c.tolerate(atol=1e-5)
    return c.op("Mod", x, c.given(lambda rng: np.asarray(rng.choice([-4, -0.5, 0.25, 2], shape), x.dtype)), fmod=1)


@generator("extreme-where pairwise", opsets="12+", on="opset-24", deny="Max Min", disable="extreme-clip", cases=30)
def extreme(c):
    op, shape = c.pick(["Max", "Min"]), c.shape()
    dtype = c.dtype(op)
    operands = [c.tensor(dtype, c.broadcast(shape) if i else shape) for i in range(c.int(1, 3))]
    c.expect(functools.reduce(np.maximum if op == "Max" else np.minimum, [x.value for x in operands]))
    return c.op(op, *operands)


@generator("extreme-clip", opsets="8+", on="opset-24", deny="Max Min")
def extreme_with_constant(c):
    x = c.tensor(c.common(FLOATS), c.shape(), nan=False)
    return c.op(c.pick(["Max", "Min"]), *c.shuffled([x, c.constant(c.float(-1, 1), x.dtype)]))


@generator("pairwise", opsets="8+", on="opset-24", deny="Sum Mean")
def sum_and_mean(c):
    dtype, shape = c.common(FLOATS), c.shape()
    c.tolerate(atol=1e-6)
    return c.op(c.pick(["Sum", "Mean"]), *(c.tensor(dtype, shape, special=False) for _ in range(c.int(1, 4))))


@generator("clip", opsets="12+", on="opset-24", deny="Clip")
def clip(c):
    x = c.tensor(c.dtype("Clip"), c.shape(), low=-100, high=100)
    low, high = (c.tensor(x.dtype, (), special=False) if c.chance(0.6) else None for _ in range(2))
    return c.op("Clip", x, low, high)


@generator("legacy-broadcast", opsets="6", on="opset-13")
def legacy_broadcast(c):
    x = c.tensor("float32", c.shape(2, 4, low=1), constant=False)
    axis = c.int(0, x.rank - 1)
    y = c.tensor("float32", x.shape[axis : c.int(axis + 1, x.rank)], constant=False)
    op, function = c.pick([("Add", np.add), ("Sub", np.subtract), ("Mul", np.multiply)])
    c.expect(function(x.value, y.value.reshape(y.value.shape + (1,) * (x.rank - axis - y.rank))))
    return c.op(op, x, y, broadcast=1, axis=axis)


@generator("hyperbolic", opsets="9+", on="opset-24", deny="Acosh Asinh Atanh Cosh Sinh", cases=40)
def hyperbolic(c):
    op = c.pick(["Acosh", "Asinh", "Atanh", "Cosh", "Sinh"])
    c.tolerate(atol=1e-6, rtol=1e-5)
    return c.op(op, c.tensor(c.common(FLOATS), c.shape(), scale=c.pick([1, 20])))


@generator("pow-types", opsets="12+", on="opset-11")
def mixed_power(c):
    x = c.tensor(c.pick(["float32", "int32", "int64"]), c.shape(), low=-6, high=6)
    return c.op("Pow", x, c.tensor(c.pick(["int32", "int64"]), c.broadcast(x.shape), low=0, high=5))


@generator("pow-types", opsets="12+", on="opset-11", cases=8)
def integer_root(c):
    shape, dtype = c.shape(), c.pick(INDICES)
    x = c.given(lambda rng: np.asarray(rng.integers(1, 46341, shape) ** 2 - rng.integers(0, 2, shape), dtype), shape)
    c.expect(np.vectorize(math.isqrt, otypes=[dtype])(x.value))
    return c.op("Pow", x, 0.5)


TINY = {
    "Softplus": lambda x: np.log1p(np.exp(x)),
    "Mish": lambda x: x * np.tanh(np.log1p(np.exp(x))),
    "Sinh": np.sinh,
    "Asinh": np.arcsinh,
    "Atanh": np.arctanh,
}


@generator("softplus hyperbolic", opsets="18+", on="opset-24", deny=" ".join(TINY), cases=10)
def tiny_result(c):
    op, shape = c.in_turn(list(TINY)), c.shape(1, 2, low=1)
    scale = (lambda exponent: exponent) if op in ("Softplus", "Mish") else np.exp
    x = c.given(lambda rng: scale(rng.uniform(-40, -1, shape)).astype("float32"), shape)
    c.expect(TINY[op](x.value.astype("float64")).astype("float32"))
    c.tolerate(rtol=1e-5, rounding=False)
    return c.op(op, x)


@generator("pow-exp-log", opsets="13", on="onnxjs-cpu", cases=16)
def power_of_finite_values(c):
    """Without Where and at dynamic sizes, a NaN on a side that is not chosen would get through."""
    shape, exponents = c.shape(1, 2, low=1), [0, 0.5, 1.5, 70, 71]
    x = c.given(lambda rng: rng.choice([0, 1, 0.75, 2], shape).astype("float32"), shape)
    y = c.given(lambda rng: rng.choice(exponents, shape).astype("float32"), shape, constant=False)
    y = c.constant(c.in_turn(exponents), "float32") if c.chance() else y
    c.tolerate(rtol=2e-5)
    return c.op("Pow", x, y)


@generator("pow-exp-log", on="opset-24", deny="Pow", cases=40)
def any_power(c):
    shape = c.shape()
    bases = [0, 1, -1, 0.3, -2.5, 7, np.inf, -np.inf, np.nan]
    exponents = [0, 1, -1, 2, 3, -3, 0.5, -1.5, np.inf, -np.inf, np.nan]
    x, y = (c.given(lambda rng, v=v: np.asarray(rng.choice(v, shape), "float32")) for v in (bases, exponents))
    c.tolerate(rtol=2e-5)
    return c.op("Pow", x, y)


@generator("broadcast-by-channel expand-operands constant-last", opsets="10-13", on="opencv-4.5.4", cases=48)
def broadcast_arithmetic(c):
    shape = [c.int(2, 3) for _ in range(c.int(1, 4))]
    shapes = [tuple(c.pick([size, size, 1]) for size in shape)[c.int(0, len(shape) - 1) :] for _ in range(2)]
    stored = c.pick([0, 0, 1, None])
    operands = (c.tensor("float32", s, constant=i == stored, low=0.5, high=9) for i, s in enumerate(shapes))
    return c.op(c.in_turn(["Add", "Sub", "Mul", "Div"]), *operands)


@generator("sqrt-as-pow", opsets="10-13", on="opencv-4.5.4", cases=8)
def square_root(c):
    return c.op("Sqrt", c.tensor("float32", c.shape(1, 3, low=1, static=True), constant=False))


@assumption("rounded-range")
def can_be_rounded(arrays):
    return all((np.abs(array) <= 2**22).all() for array in arrays)


@assumption("divided-range")
def can_be_divided(arrays):
    return all((np.abs(array.astype("float64")) <= 2**21).all() for array in arrays)


@generator("round-by-adding ceil-as-pow", opsets="11-13", on="opencv-4.5.4", cases=18)
def rounding_in_float32(c):
    scale = c.pick([0.5, 0.25, 1e-30, 4096.5])
    x = c.given(lambda rng: (rng.integers(-9, 9, (3, 8)) * scale).astype("float32"))
    c.tolerate(atol=0, rounding=False)
    return c.op(c.in_turn(["Round", "Floor", "Ceil"]), x)


@generator("div-in-float truncate-first", opsets="13", on="opencv-4.6", cases=16)
def integers_as_floats(c):
    dtype = c.pick(INDICES)
    if c.chance(0.3):
        return c.cast(c.tensor("float32", (3, 4), constant=False, low=-99, high=99), dtype)
    divisor = c.pick([-41, -3, 1, 2, 7, 1000])
    x = c.given(lambda rng: (rng.integers(-2000, 2000, (3, 8)) * divisor + rng.integers(-1, 2, (3, 8))).astype(dtype))
    return c.op("Div", x, c.constant(divisor, dtype))
