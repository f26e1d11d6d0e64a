import numpy as np

from .. import FLOATS, INDICES, INTEGERS, assumption, generator

SUMS = "ReduceL1 ReduceL2 ReduceLogSum ReduceMean ReduceSumSquare"
OF_ONE_ELEMENT = {"ReduceL1": np.abs, "ReduceL2": np.abs, "ReduceLogSum": np.log, "ReduceSumSquare": np.square}
OF_NO_ELEMENTS = {"ReduceL1": 0, "ReduceSum": 0, "ReduceProd": 1, "ReduceMin": np.inf, "ReduceLogSumExp": -np.inf}


def reduce(c, op, x):
    return c.op(op, x, axes=c.maybe(c.axes(x.rank), 0.8), keepdims=c.maybe(0))


@generator("reduce-by-sum", deny=SUMS, cases=40)
def by_sum(c):
    op = c.pick(SUMS.split())
    low = 1 if op == "ReduceLogSum" else -9
    return reduce(c, op, c.tensor(c.pick(["float32", "float32", "int32"]), c.shape(1, 3, low=1), low=low, high=9))


@generator("log-sum-exp", deny="ReduceLogSumExp")
def log_sum_exp(c):
    x = c.tensor(c.common(FLOATS), c.shape(1, 3, low=1), scale=c.pick([1, 300]), nan=False)
    axes, keep = c.axes(x.rank), c.int(0, 1)
    c.expect(np.logaddexp.reduce(x.value.astype(np.float64), tuple(axes), keepdims=bool(keep)).astype(x.dtype))
    return c.op("ReduceLogSumExp", x, axes=axes, keepdims=keep)


@generator("reduce-axes", opsets="18+", on="opset-11")
def over_no_axes(c):
    op = c.pick([*OF_ONE_ELEMENT, "ReduceSum", "ReduceMax", "ReduceLogSumExp"])
    x = c.tensor("float32", c.shape(), low=0.5 if op == "ReduceLogSum" else -9, high=9)
    c.expect(OF_ONE_ELEMENT.get(op, np.copy)(x.value))
    return c.op(op, x, c.maybe(np.zeros(0, np.int64)), noop_with_empty_axes=1)


@generator("reduce-empty-set", opsets="18+", on="onnxruntime-1.7")
def over_no_elements(c):
    op, before, after, keep = c.pick(list(OF_NO_ELEMENTS)), c.shape(0, 2, low=1), c.shape(0, 2, low=1), c.int(0, 1)
    c.expect(np.full((*before, *[1] * keep, *after), OF_NO_ELEMENTS[op], np.float32))
    return c.op(op, c.tensor("float32", (*before, 0, *after)), axes=[len(before)], keepdims=keep)


@generator("move-in-other-type", opsets="20+", on="opset-11 tensorrt-7.2")
def any_or_all(c):
    return reduce(c, c.pick(["ReduceMax", "ReduceMin"]), c.tensor("bool", c.shape(1, 3)))


@generator("reduce-product", deny="ReduceProd")
def product(c):
    shape = c.shape(1, 2, low=1, high=5, static=True)
    return reduce(c, "ReduceProd", c.tensor(c.pick(["float32", *INDICES]), shape, low=-2, high=2))


def with_ties(c, dtype, shape):
    return c.tensor(dtype, shape, **c.pick([{"nan": False}, {"low": 0, "high": 2}]))


@generator("arg-last-index", opsets="12+", on="opset-11 onnxjs")
@generator("arg-by-comparing", deny="ArgMax ArgMin TopK")
@generator("extremes-axis", on="tensorrt-7.2", cases=40)
@generator("smallest-as-largest", on="opset-24", deny="ArgMin")
def arg_extreme(c):
    op = c.pick(["ArgMax", "ArgMin"])
    x = with_ties(c, c.common(FLOATS * 3 + INTEGERS), c.shape(1, 5, low=1, high=3))
    axis, keep, last = c.axis(x.rank), c.int(0, 1), c.int(0, 1) * (c.opset >= 12)
    first = getattr(np, op.lower())(np.flip(x.value, axis) if last else x.value, axis, keepdims=bool(keep))
    c.expect(x.value.shape[axis] - 1 - first if last else first)
    return c.op(op, x, axis=axis, keepdims=keep, select_last_index=last)


@generator("top-k", opsets="11+", deny="TopK")
@generator("smallest-as-largest", opsets="11+", on="opset-10 tensorrt-7.2")
def top_k(c):
    before, size = c.shape(0, 2, low=1), c.int(1, 5)
    x = with_ties(c, c.common(["float32", *INDICES]), (*before, size, *c.shape(0, 2, low=1)))
    return c.op("TopK", x, [c.int(1, size)], axis=c.spelled(len(before), x.rank), largest=c.int(0, 1), outputs=2)


@generator("cumulative", opsets="11+", on="opset-9 tensorrt-7.2", cases=40)
@generator("cumulative", opsets="26", on="opset-13")
def cumulative(c):
    op, accumulate, neutral = ("CumProd", np.cumprod, 1) if c.opset == 26 else ("CumSum", np.cumsum, 0)
    dtype = c.common(["float32", *INDICES])
    x = c.tensor(dtype, c.shape(1, 3, high=9), low=-3, high=3)
    axis, exclusive, reverse = c.axis(x.rank), c.int(0, 1), c.int(0, 1)
    ordered = np.flip(x.value, axis) if reverse else x.value
    totals = accumulate(np.insert(ordered, 0, neutral, axis), axis, dtype)
    totals = np.delete(totals, -1 if exclusive else 0, axis)
    c.expect(np.flip(totals, axis) if reverse else totals)
    return c.op(op, x, c.constant(axis, "int64"), exclusive=exclusive, reverse=reverse)


@generator("top-k-bound", opsets="12+", on="tensorrt-7.2 tensorrt-8.5")
def computed_count(c):
    shape = c.shape(1, 3, low=1, high=6)
    x, axis = c.tensor("float32", shape, constant=False, nan=False), c.axis(len(shape))
    size, most = c.op("Gather", c.op("Shape", x), [axis % len(shape)]), c.constant([c.int(1, 5)])
    spellings = [
        lambda: c.op("Min", size, most),
        lambda: c.op("ReduceMin", c.op("Concat", most, size, axis=0)),
        lambda: c.op("Where", c.op("Less", most, size), most, size),
        lambda: c.op("Where", c.op("Greater", most, size), size, most),
    ]
    k = c.in_turn(spellings)()
    return c.op("TopK", x, k, axis=axis, largest=c.int(0, 1), outputs=2)


@assumption("one-extreme")
def has_one_extreme(arrays):
    floats = [array for array in arrays if array.dtype.kind == "f"]
    return not any(np.isinf(a).any() and (np.abs(a) == np.finfo(a.dtype).max).any() for a in floats)


@generator("top-k-passes", opsets="11+", on="tensorrt-8.2 tensorrt-10.9", cases=12)
def long_sort(c):
    k, axis = c.pick([3841, 4000, 7700]), c.int(0, 1)
    shape = [c.size(1, 2), c.size(1, 2)]
    shape[axis] = k + c.int(0, 3)
    x = c.given(lambda rng: rng.choice([-np.inf, np.inf, *rng.normal(size=8)], shape).astype(np.float32), shape)
    return c.op("TopK", x, [k], axis=axis, largest=c.int(0, 1), outputs=2)


@generator("reduce-one-axis reduce-min", opsets="11-13", on="opencv-4.5.4", cases=32)
def reduce_by_pooling(c):
    x = c.tensor("float32", c.shape(1, 5, low=1, high=3, static=True), constant=False, low=-9, high=9)
    c.tolerate(atol=1e-4)  # The terms of a sum can cancel.
    return reduce(c, c.in_turn(["ReduceMin", "ReduceMax", "ReduceSum", "ReduceMean"]), x)
