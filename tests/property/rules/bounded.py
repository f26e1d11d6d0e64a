"""Chains of ops between a selection and an output. No, some or all rows are selected, and the others hold NaN."""

import numpy as np

from ..generators import generator

TARGETS = "opset-24 tensorrt-7.2 tensorrt-8.2 tensorrt-rtx"
SOURCES = "NonZero Compress Unique NonMaxSuppression"
# With --max-rows the others get an NMS plugin, which no oracle runs. tests/cli/test_nms_plugins.py covers those.
WITHOUT_PLUGINS = "opset-24 tensorrt-7.0 tensorrt-rtx"
END = 2**63 - 1
WIDTH = 4


def some_mask(c, shape):
    return c.given(lambda rng: rng.random(shape) < rng.choice([0, 0.5, 0.5, 1]), shape, constant=False)


def numbers_where(c, mask, *inner):
    """Multiples of 1/4, so that sums are exact and ties are common."""
    shape = (*mask.shape, *inner)
    chosen = mask.value.reshape(mask.value.shape + (1,) * len(inner))
    return c.given(lambda rng: np.where(chosen, rng.integers(-8, 9, shape) / 4, np.nan).astype("f"), shape, False)


def select(c, x, mask, flat=True):
    form = c.int(0, 2) if flat else 0
    if form == 1:
        return c.op("Compress", x, mask, axis=0)
    positions = c.op("NonZero", mask)
    if form == 2:
        return c.op("Gather", x, c.op("Squeeze", positions, axes=[0]))
    return c.op("GatherND", x, c.op("Transpose", positions, perm=[1, 0]))


def selection(c, mask=None):
    """Rows of WIDTH numbers."""
    mask = mask or some_mask(c, c.shape(1, c.pick([1, 1, 2]), low=1, high=5))
    return select(c, numbers_where(c, mask, WIDTH), mask, mask.rank == 1)


def rows(c, x):
    return c.op("Gather", c.op("Shape", x), [0])


def column(c, x):
    return c.op("Gather", x, c.int(0, WIDTH - 1), axis=1)


def row_numbers(c, x):
    return c.op("Range", 0, c.dim(x, 0), 1)


def sliced(c, x):
    step = c.pick([1, 1, 2, -1, -2])
    start = c.pick([[c.int(-4, 4)], c.op("Div", rows(c, x), [2])])
    return c.op("Slice", x, start, c.pick([[c.int(-4, 6)], [END if step > 0 else -END]]), [0], [step])


def best(c, x):
    k = c.op("ReduceMin", c.op("Concat", [c.int(1, 4)], rows(c, x), axis=0))
    return c.op("Gather", x, c.op("TopK", column(c, x), k, outputs=2, largest=c.int(0, 1))[1])


def suppressed(c, x):
    scores = c.op("Unsqueeze", column(c, x), axes=[0, 1])
    limits = [c.pick([2, END])], [c.pick([0.0, 0.1, 0.5])], c.maybe([-0.5])
    kept = c.op("NonMaxSuppression", c.op("Unsqueeze", x, axes=[0]), scores, *limits, center_point_box=0)
    return c.op("Gather", x, c.op("Gather", kept, 2, axis=1))


def guarded(c, x):
    """As torchvision keeps its NMS from an empty input."""
    nothing = c.subgraph(lambda: c.constant([], "int64"))
    backwards = c.subgraph(lambda: c.op("Sub", c.op("Sub", c.dim(x, 0), 1), row_numbers(c, x)))
    empty = c.op("Equal", c.op("Size", x), 0)
    return c.op("Gather", x, c.op("If", empty, then_branch=nothing, else_branch=backwards))


def branched(c, x):
    few = c.op("Less", c.dim(x, 0), 2)
    return c.op("If", few, then_branch=c.subgraph(lambda: c.op("Neg", x)), else_branch=c.subgraph(lambda: sliced(c, x)))


def divided(c, x):
    whole = c.cast(x, "int64")
    return c.cast(c.op("Div", c.op("Mul", whole, 7), c.op("Add", c.op("Abs", whole), 1)), "float32")


def reshaped(c, x):
    flat = c.op("Reshape", c.pick([x, c.op("Transpose", x, perm=[1, 0])]), [-1])
    if c.chance():
        return c.op("Reshape", flat, [-1, WIDTH])
    return c.op("Transpose", c.op("Reshape", flat, [WIDTH, -1]), perm=[1, 0])


def overwritten(c, x):
    places = c.op("Transpose", c.op("NonZero", c.op("Greater", column(c, x), 0.0)), perm=[1, 0])
    return c.op("ScatterND", x, places, c.op("Neg", c.op("GatherND", x, places)))


def mixed(c, x):
    pairs = c.op("MatMul", x, c.op("Transpose", x, perm=[1, 0]))
    return c.op("MatMul", c.op("Sign", pairs), x)


STEPS = (
    sliced,
    best,
    suppressed,
    guarded,
    branched,
    divided,
    reshaped,
    overwritten,
    mixed,
    lambda c, x: c.op("Mul", x, c.cast(rows(c, x), "float32")),
    lambda c, x: c.op("Sub", x, c.op(c.pick(["ReduceMax", "ReduceMin", "ReduceSum"]), x, axes=[0])),
    lambda c, x: c.op("Add", x, c.op("Slice", x, *c.pick([([-1], [-END], [0], [-1]), ([0], [1], [0])]))),
    lambda c, x: c.op("Add", x, c.op("Unsqueeze", c.cast(row_numbers(c, x), "float32"), axes=[1])),
    lambda c, x: c.op("Add", x, c.op("ConstantOfShape", c.op("Shape", x), value=np.ones(1, "f"))),
    lambda c, x: c.op("Expand", c.op("Slice", x, [1], [2], [1]), c.op("Shape", x)),
    lambda c, x: c.op("Concat", *c.shuffled([x, c.pick([selection(c), np.ones((2, WIDTH), "f")])]), axis=0),
    lambda c, x: c.op("Concat", *c.op("Split", x, split=[1, WIDTH - 1], axis=1, outputs=2)[::-1], axis=1),
    lambda c, x: c.op("Pad", x, [c.int(0, 2), 0, c.int(0, 2), 0], 1.5),
    lambda c, x: c.op("Tile", x, [2, 1]),
    lambda c, x: c.op("CumSum", x, 0, reverse=c.int(0, 1)),
    lambda c, x: select(c, x, c.op("Greater", column(c, x), -1.0)),
    lambda c, x: c.op("GatherElements", x, c.op("TopK", x, rows(c, x), axis=0, outputs=2)[1], axis=0),
)


def chain(c):
    x = selection(c)
    for step in [c.in_turn(STEPS), *(c.pick(STEPS) for _ in range(c.int(0, 2)))]:
        x = step(c, x)
    return x


def filled_up(c, x):
    x = c.op("Slice", x, [0], [6], [0])
    return c.op("Pad", x, c.op("Concat", [0, 0], c.op("Sub", [6], rows(c, x)), [0], axis=0))


def written(c, x):
    x = c.op("Slice", x, [0], [6], [0])
    places = c.op("Expand", c.op("Unsqueeze", row_numbers(c, x), axes=[1]), [1, WIDTH])
    return c.op("ScatterElements", np.ones((6, WIDTH), "f"), places, x, axis=0)


@generator("bounded", opsets="11+", on=TARGETS, deny=SOURCES, cases=96)
def fixed_output(c):
    ends = (
        filled_up,
        written,
        lambda c, x: c.op(c.pick(["ReduceSum", "ReduceL1", "ReduceMax", "ReduceMin"]), x, axes=c.pick([[0], None])),
        lambda c, x: c.op("ArgMax", x, axis=0),
        lambda c, x: c.op("Shape", x),
    )
    return c.pick(ends)(c, chain(c))


@generator("bounded", opsets="11+", on=WITHOUT_PLUGINS, deny=SOURCES, options="--pad-outputs --max-rows=400", cases=48)
@generator("bounded", opsets="11+", on=TARGETS, deny=SOURCES, options="--pad-outputs", cases=96)
def padded_output(c):
    ends = (
        lambda c, x: x,
        lambda c, x: [column(c, x), c.op("Transpose", x, perm=[1, 0])],
        lambda c, x: c.op("NonZero", x),
        lambda c, x: c.op("Softmax", c.op("Transpose", x, perm=[1, 0]), axis=1),
        lambda c, x: c.op("Unique", c.op("Add", column(c, x), 0.0), sorted=c.int(0, 1), outputs=4),
    )
    return c.pick(ends)(c, chain(c))


@generator("bounded", opsets="11+", on=TARGETS, deny=SOURCES, options="--pad-outputs", cases=32)
def suppression(c):
    images, count = c.size(1, 2), c.size(1, 9)
    classes = c.size(1, 3)

    def quarters(shape, low):
        return c.given(lambda rng: (rng.integers(low, 9, shape) / 4).astype("f"), shape, constant=False)

    centred = c.int(0, 1)
    boxes, scores = quarters((images, count, 4), 0 if centred else -2), quarters((images, classes, count), -8)
    limits = [c.pick([0, 1, 3, END])], [c.pick([0.0, 0.25, 0.5, 1.0])], c.maybe([c.pick([-1.0, 0.5, 9.0])])
    return c.op("NonMaxSuppression", boxes, scores, *limits, center_point_box=centred)
