import itertools

import numpy as np

from .. import ANY, FLOATS, INDICES, NUMBERS, assumption, generator
from ..assumptions import integers_within


def castable(c, dtype, *destinations, shape=None):
    """A float that an integer type cannot hold has no defined Cast."""
    bounded = np.dtype(dtype).kind == "f" and any(np.dtype(to).kind in "iu" for to in destinations)
    return c.tensor(dtype, c.shape() if shape is None else shape, **({"low": 0, "high": 120} if bounded else {}))


@generator("cast-noop", on="opset-24", deny="Cast", cases=100)
def cast_there_and_back(c):
    types = ["bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "float16", "float32", "float64"]
    dtype, between = c.in_turn(list(itertools.product(types, types)))
    x = castable(c, dtype, between, shape=c.shape(2, 2, low=4, high=6))
    return c.op("Identity", c.cast(c.cast(x, between), dtype))


@generator("cast-like", opsets="15+", on="opset-24 opset-9", deny="CastLike", total=True)
def cast_like(c):
    dtype, to = c.pick(ANY), c.pick(ANY)
    return c.op("CastLike", castable(c, dtype, to), c.tensor(to, c.shape(0, 2)))


@generator("cast-from-bool", opsets="9+", on="opset-24", deny="Cast", cases=12, total=True)
def from_bool(c):
    return c.cast(c.tensor("bool", c.shape()), c.pick(NUMBERS))


@generator("cast-to-bool", opsets="11+", on="opset-24", deny="Cast", cases=40, total=True)
def to_bool(c):
    # After Abs it is known not to be negative, unless it is NaN. The least integer has no absolute value.
    dtype, absolute = c.pick(NUMBERS), c.chance()
    x = c.tensor(dtype, c.shape(), special=dtype in FLOATS or not absolute)
    return c.cast(c.op("Abs", x) if absolute else x, "bool")


@generator("cast-input", opsets="9-13", on="opset-24 onnxjs", deny="Cast", options="--allow-retype")
def cast_of_input(c):
    to = c.common(FLOATS * 2 + INDICES)
    x = castable(c, c.common(), to, shape=c.shape(1, 3, static=c.target == "onnxjs"))
    moved = c.pick([lambda: x, lambda: c.op("Unsqueeze", x, axes=[0]), lambda: c.op("Transpose", x)])()
    return [c.op("Neg", c.cast(moved, to))] + ([c.op("Identity", moved)] if c.chance(0.2) else [])


@generator("compare-uncast", opsets="12+", on="opset-24", deny="Cast", cases=48, total=True)
def compare_in_double(c):
    bound = c.pick([0.1, -0.1, 0.5, 0.7, -0.7, 1 / 3, 1e-50, 1e50])
    nearest = np.float32(bound)
    around = [nearest, *(np.nextafter(nearest, np.float32(end)) for end in (-np.inf, np.inf)), np.nan, 0]
    shape = c.shape(1, 2, low=3)
    x = c.given(lambda rng: rng.choice(np.array(around, np.float32), shape), shape)
    operands = c.shuffled([c.cast(x, "float64"), c.constant(bound, "float64")])
    return c.op(c.pick(["Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal"]), *operands)


@assumption("value-range")
def fits_the_table(arrays):
    return integers_within(arrays, 0, 1023)


@generator("cast-table", opsets="12+", on="opset-24", deny="Cast", disable="cast-digits", total=True)
def cast_small_integers(c):
    dtype, to = c.pick(INDICES), c.pick(NUMBERS)
    if c.chance():
        return c.cast(c.tensor(dtype, c.shape(), low=0, high=1023), to)
    bounds = [c.constant(c.int(-9, 2), dtype), c.constant(c.int(3, 9), dtype)]
    return c.cast(c.op("Clip", c.tensor(dtype, c.shape(), scale=2), *bounds), to)


@generator("cast-digits", opsets="9+", on="opset-24", deny="Cast", disable="cast-table", total=True)
def cast_large_integers(c):
    limit = c.pick([5000, 2**23, 2**31])
    return c.cast(
        c.tensor(INDICES, c.shape(1, 3), low=-limit, high=limit - 1), c.pick(["float32", "float64", *INDICES])
    )


@generator("cast-bits", opsets="9+", on="opset-24", deny="Cast", cases=32)
def float_to_integer(c):
    limit = c.pick([3, 300, 2**24, 2**31 - 256])
    x = c.tensor("float32", c.shape(0, 3), low=-limit, high=limit, scale=limit / 3)
    if c.chance():
        low = c.pick([0, -1.5, -4, -256])
        x = c.op("Clip", x, min=c.constant(low, "float32"), max=c.constant(c.pick([0.5, 7, 16, 255.5, 256]), "float32"))
    return c.cast(x, c.pick(INDICES))


@generator("cast-truncate", opsets="9+", on="opset-24", deny="Cast", cases=8)
def float_to_integer_and_back(c):
    return c.cast(c.cast(c.tensor("float32", c.shape(), low=-1000, high=1000), c.pick(INDICES)), "float32")


@generator("cast-through", opsets="9-13", on="tensorrt-7.2 tensorrt-8.6")
def cast_of_a_missing_pair(c):
    ends = c.shuffled([c.pick(INDICES), "float16" if c.target == "tensorrt-7.2" else "uint8"])
    return c.cast(castable(c, *ends), ends[1])


@generator("index-uncast", opsets="11+", on="opset-24", deny="Cast", cases=8)
def gather_by_a_cast_index(c):
    x = c.tensor("float32", c.shape(1, 2, low=1))
    return c.op("Gather", x, c.cast(c.indices(x.shape[0], c.shape(0, 2), dtype="int32"), "int64"))


@generator("mixed-types", opsets="13+", on="opset-17 tensorrt-10.3", total=True)
def mixed(c):
    pairs = [("float16", "float32", "float16"), ("float32", "float64", "float64"), ("int32", "int64", "int64")]
    *types, meant = c.in_turn(pairs)
    shape, op = c.shape(1, 2, low=1), c.pick(["Add", "Concat", "Mul"])
    x, y = (c.tensor(dtype, shape, low=-9, high=9) for dtype in c.shuffled(types))
    a, b = x.value.astype(meant), y.value.astype(meant)
    c.expect({"Add": a + b, "Concat": np.concatenate([a, b]), "Mul": a * b}[op])
    c.tolerate(atol=1e-2 if meant == "float16" else 1e-5)
    return c.op(op, x, y, axis=0 if op == "Concat" else None)
