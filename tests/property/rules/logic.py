import numpy as np

from .. import INDICES, INTEGERS, UNSIGNED, generator

COMPARISONS = ["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"]
ALL_COMPARISONS = " ".join(COMPARISONS)


def rivals(c, dtype, shape):
    """Two tensors that often tie, or miss each other by the least amount."""
    if np.dtype(dtype).kind == "f":
        limits = np.finfo(dtype)
        pool = [
            0,
            -0.0,
            1,
            -1,
            1 + limits.eps,
            limits.smallest_subnormal,
            limits.max,
            limits.min,
            np.inf,
            -np.inf,
            np.nan,
        ]
    else:
        limits = np.iinfo(dtype)
        pool = [0, 1, 2, limits.max, limits.max - 1, limits.min, limits.min + 1]
    pool = np.array(pool, dtype)
    other = c.broadcast(shape)
    x = c.given(lambda rng: rng.choice(pool, shape), shape)
    if c.chance(0.3):
        return c.shuffled([x, c.constant(c.pick(list(pool)), dtype)])
    return c.shuffled([x, c.given(lambda rng: rng.choice(pool, other), other)])


def comparison(c, shape):
    return c.op(c.pick(COMPARISONS), *rivals(c, c.pick(["float32", "float32", *INDICES]), shape))


def infinity_test(c, x):
    return c.op("IsInf", x, detect_positive=c.maybe(c.int(0, 1)), detect_negative=c.maybe(c.int(0, 1)))


@generator("where-bool", opsets="9+", deny="Where", cases=40, total=True)
def where_on_bools(c):
    shape = c.shape()
    condition = c.tensor("bool", shape)
    yes, no = (c.constant(c.chance()) if c.chance(0.3) else c.tensor("bool", c.broadcast(shape)) for _ in range(2))
    return c.op("Where", condition, yes, no)


@generator("where-lookup where-integer where-whole where-gather", opsets="9+", on="opset-24", deny="Where", cases=80)
def where_on_numbers(c):
    shape = c.shape(0, 3)
    dtype = c.pick(["float32", "float32", *INDICES])
    yes, no = (c.tensor(dtype, () if c.chance(0.3) else c.broadcast(shape)) for _ in range(2))
    return c.op("Where", c.tensor("bool", () if c.chance(0.2) else c.broadcast(shape)), yes, no)


@generator("where-decided", opsets="9+", on="opset-24", deny="Where", cases=12)
def where_on_a_constant(c):
    shape = c.shape(0, 3, static=True)
    condition = c.constant(np.full(c.broadcast(shape), c.chance()), "bool")
    return c.op("Where", condition, *(c.tensor("float32", c.broadcast(shape), constant=False) for _ in range(2)))


@generator("where-blend", opsets="9+", on="opset-24", deny="Where", disable="where-gather where-whole", cases=16)
def where_on_finite_floats(c):
    shape = c.shape(1, 3)
    x = c.tensor("float32", c.broadcast(shape), special=False)
    other = c.constant(c.pick([0, 2.5]), "float32") if c.chance() else c.tensor("float32", shape, special=False)
    return c.op("Where", c.tensor("bool", shape), *c.shuffled([x, other]))


@generator("where-blend", opsets="9+", on="opset-24", deny="Where Gather", cases=12)
def where_on_infinities(c):
    sides = [c.constant(c.pick(values), "float32") for values in ([-np.inf, np.inf], [0, 2.5, -np.inf])]
    return c.op("Where", c.tensor("bool", c.shape(1, 3), constant=False), *c.shuffled(sides))


@generator("compare-or-equal equal-by-order", opsets="12+", on="opset-9 tensorrt-7.2", cases=48)
def compare_on_old_targets(c):
    return comparison(c, c.shape(0, 2, low=2))


@generator("compare-swapped", opsets="12+", on="opset-24", deny="Less GreaterOrEqual")
@generator("compare-swapped", opsets="12+", on="opset-24", deny="Greater LessOrEqual")
def compare_the_other_way(c):
    return comparison(c, c.shape(0, 2, low=2))


@generator("is-nan is-inf", opsets="10+", on="opset-8 tensorrt-7.2")
def special_values(c):
    x = rivals(c, "float32", c.shape(1, 2, low=2))[0]
    return c.op("IsNaN", x) if c.chance(0.3) else infinity_test(c, x)


@generator("compare-by-nan", opsets="12+", on="opset-24", deny=f"Cast Where {ALL_COMPARISONS}", cases=48)
def compare_without_comparisons(c):
    return comparison(c, c.shape(0, 2, low=2))


@generator("bool-region", opsets="13+", on="opset-24", deny="Cast Where", cases=64)
def bools_into_numbers(c):
    shape = c.shape(1, 2, low=2)

    def mask(depth):
        floats = lambda: rivals(c, "float32", shape)[0]  # noqa: E731
        leaves = [
            lambda: comparison(c, shape),
            lambda: comparison(c, shape),
            lambda: c.op("IsNaN", floats()),
            lambda: infinity_test(c, floats()),
            lambda: c.cast(floats(), "bool"),
        ]
        branches = [
            lambda: c.op("Not", mask(depth - 1)),
            lambda: c.op(c.pick(["And", "Or", "Xor", "Equal"]), mask(depth - 1), mask(depth - 1)),
            lambda: c.op("Unsqueeze", mask(depth - 1), axes=[0]),
        ]
        return c.pick(branches if depth and c.chance(0.7) else leaves)()

    return c.cast(mask(2), c.pick(["float32", *INDICES]))


@generator("connective", on="opset-24", deny="Xor", cases=6)
@generator("connective", on="opset-24", deny="And", cases=6)
@generator("connective", on="opset-24", deny="Or", cases=6)
@generator("not-by-equal", on="opset-24", deny="Not", cases=6)
def connectives(c):
    shape = c.shape(1, 2, low=2)
    x, y = c.tensor("bool", shape), c.tensor("bool", c.broadcast(shape))
    return [c.op("Not", x), *(c.op(op, x, y) for op in ("And", "Or", "Xor"))]


@generator("bitwise-not bitwise-mask bitwise-digits", opsets="18+", on="opset-17", cases=48)
def bitwise(c):
    x = c.tensor(INTEGERS, c.shape(0, 2))
    if c.chance(0.2):
        return c.op("BitwiseNot", x)
    if c.chance(0.2):
        return c.op("BitwiseAnd", *c.shuffled([x, c.constant(2 ** c.int(0, 6) - 1, x.dtype)]))
    return c.op(c.pick(["BitwiseAnd", "BitwiseOr", "BitwiseXor"]), x, c.tensor(x.dtype, c.broadcast(x.shape)))


@generator("bit-shift", opsets="11+", on="opset-10")
def shift(c):
    x = c.tensor(UNSIGNED, c.shape(0, 2))
    count = c.tensor(x.dtype, c.broadcast(x.shape), low=0, high=8 * np.dtype(x.dtype).itemsize - 1)
    return c.op("BitShift", x, count, direction=c.pick(["LEFT", "RIGHT"]))


@generator("compare-by-clipping", opsets="13", on="opencv-4.5.4", cases=30)
def comparison_in_floats(c):
    dtype, scale = c.pick([("float32", 1), ("float32", 1e-30), ("float32", 1e30), ("int32", 1), ("int64", 1000)])
    x, y = (c.given(lambda rng: (rng.integers(-2, 3, (3, 6)) * scale).astype(dtype)) for _ in range(2))
    return c.op(c.in_turn(COMPARISONS), *c.shuffled([x, c.pick([y, c.constant(scale, dtype)])]))


@generator("logic-in-float", opsets="13", on="opencv-4.5.4 opencv-4.10", cases=16)
def logic_in_floats(c):
    op = c.in_turn(["And", "Or", "Xor", "Not"])
    x = c.tensor("bool", (3, 4), constant=False)
    return c.op(op, x) if op == "Not" else c.op(op, x, c.tensor("bool", c.pick([(3, 4), (4,), (3, 1)])))
