import itertools

import numpy as np

from .. import generator

SAME = ["SAME_UPPER", "SAME_LOWER"]


def numbers(c, count, low, high):
    return [c.int(low, high) for _ in range(count)]


def data(c, shape, **options):
    return c.tensor("float32", shape, special=False, **options)


def extents(window):
    return [(k - 1) * d + 1 for k, d in zip(window["kernel_shape"], window["dilations"], strict=True)]


def draw_window(c, axes, dilation=2):
    kernel = numbers(c, axes, 1, 3)
    pads = [c.int(0, k - 1) for k in kernel * 2] if c.chance(0.7) else [0] * 2 * axes
    dilations = numbers(c, axes, 1, dilation)
    return {"kernel_shape": kernel, "strides": numbers(c, axes, 1, 3), "dilations": dilations, "pads": pads}


def image(c, window, channels, batch=None, static=False, **options):
    sizes = [c.size(extent, extent + 4, static) for extent in extents(window)]
    return data(c, (batch or c.size(1, 3), channels, *sizes), **options)


def same_pads(x, window, auto_pad):
    axes = zip(x.shape[2:], window["strides"], extents(window), strict=True)
    totals = [max((-(-size // stride) - 1) * stride + extent - size, 0) for size, stride, extent in axes]
    halves = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return halves[0] + halves[1] if auto_pad == "SAME_UPPER" else halves[1] + halves[0]


def pooled(x, window, reduce, ceil_mode=0, count_include_pad=0):
    """`reduce` gets the taps inside the input, and how many count towards an average."""
    sizes, count = x.shape[2:], x.ndim - 2
    sweeps = []
    for i, (size, stride, extent) in enumerate(zip(sizes, window["strides"], extents(window), strict=True)):
        before, after = window["pads"][i], window["pads"][count + i]
        starts = range(-before, min(size, size + after - extent + (stride if ceil_mode else 1)), stride)
        sweeps.append([range(start, min(start + extent, size + after), window["dilations"][i]) for start in starts])
    y = np.empty(x.shape[:2] + tuple(map(len, sweeps)), x.dtype)
    for at in np.ndindex(*y.shape[2:]):
        taps = list(itertools.product(*(sweep[i] for sweep, i in zip(sweeps, at, strict=True))))
        inside = np.stack([x[:, :, *t] for t in taps if all(0 <= i < n for i, n in zip(t, sizes, strict=True))])
        y[:, :, *at] = reduce(inside, len(taps) if count_include_pad else len(inside))
    return y


@generator("window-explicit window-pad pool-gather", opsets="19+", on="opset-9 tensorrt-7.2", cases=60)
@generator("window-2d", opsets="19+", on="onnxjs-cpu", cases=30)
def pool(c):
    op = c.pick(["MaxPool", "AveragePool"])
    window = draw_window(c, c.int(1, 3), c.pick([1, 1, 2]))
    x = image(c, window, 2, static=c.target == "onnxjs-cpu")
    options = {"count_include_pad": c.int(0, 1)} if op == "AveragePool" else {}
    written = dict(window)
    # With a stride longer than the window, ONNX Runtime gets SAME wrong, so it cannot judge an unchanged node.
    if c.chance(0.4) and all(np.less_equal(window["strides"], extents(window))):
        written |= {"auto_pad": c.pick(SAME), "pads": None}
        window["pads"] = same_pads(x, window, written["auto_pad"])
    else:
        options["ceil_mode"] = c.int(0, 1) if c.opset >= 22 else 0
    reduce = (lambda taps, _: taps.max(0)) if op == "MaxPool" else (lambda taps, count: taps.sum(0) / count)
    c.expect(pooled(x.value, window, reduce, **options))
    c.tolerate(atol=1e-6 * (op == "AveragePool"))
    return c.op(op, x, **written, **options)


@generator("pool-subsample", opsets="19+", on="opset-9", cases=12)
def pool_on_a_grid(c):
    window = draw_window(c, c.int(1, 2), dilation=3)
    window["strides"] = [dilation * c.int(1, 2) for dilation in window["dilations"]]
    return c.op(c.pick(["MaxPool", "AveragePool"]), image(c, window, 2), **window | {"pads": None})


@generator("window-explicit", opsets="10-18", on="opset-9")
def pool_that_rounds_up(c):
    window = draw_window(c, c.int(1, 2), dilation=1)
    x = image(c, window, 2)
    if c.chance():
        return c.op("MaxPool", x, **window, ceil_mode=1)
    options = {"ceil_mode": 1, "count_include_pad": c.int(0, 1)}
    c.expect(pooled(x.value, window, lambda taps, count: taps.sum(0) / count, **options))
    c.tolerate(atol=1e-6)
    return c.op("AveragePool", x, **window, **options)


@generator("lp-pool", opsets="11+", on="opset-13", deny="LpPool")
def lp_pool(c):
    window, p = draw_window(c, c.int(1, 2), 2 if c.opset >= 18 else 1), c.int(1, 3)
    x = image(c, window, 2)
    c.expect(pooled(x.value, window, lambda taps, _: (abs(taps) ** p).sum(0) ** (1 / p)))
    return c.op("LpPool", x, **window, p=p)


@generator("global-pool", opsets="7-21", on="opset-13", deny="GlobalAveragePool GlobalLpPool GlobalMaxPool", cases=12)
def global_pool(c):
    op = c.in_turn(["GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"])
    return c.op(op, data(c, c.shape(3, 5, low=1)), p=c.int(1, 3) if op == "GlobalLpPool" else None)


@generator("max-pool-indices", opsets="10+", on="onnxjs-cpu")
def max_pool_indices(c):
    window = draw_window(c, c.int(1, 2), dilation=1)
    x = image(c, window, 2, c.int(1, 2), static=True)
    return c.op("MaxPool", x, **window, storage_order=c.int(0, 1), outputs=2)


@generator("max-unpool", opsets="11-21", on="opset-13", deny="MaxUnpool", cases=12)
def max_unpool(c):
    kernel = numbers(c, c.int(1, 2), 1, 3)
    x = data(c, (c.size(1, 2), c.size(1, 2), *(k * c.size(1, 3) for k in kernel)))
    window = {"kernel_shape": kernel, "strides": kernel}
    return c.op("MaxUnpool", *c.op("MaxPool", x, **window, outputs=2), **window)


@generator("conv-batch window-explicit window-2d", opsets="11+", on="onnxjs-cpu", cases=40)
@generator("conv-groups", opsets="11+", on="onnxjs-webgl")
@generator("conv-bias conv-matmul", opsets="11+", on="tensorrt-7.2", cases=40)
def conv(c):
    window = draw_window(c, c.pick([1, 2, 2, 2, 3]))
    groups, inputs, outputs = c.pick([1, 1, 2, 3]), c.int(1, 2), c.pick([1, 2, 5])
    x = image(c, window, groups * inputs, static=c.target.startswith("onnxjs"))
    weights = data(c, (groups * outputs, inputs, *window["kernel_shape"]), constant=c.chance(0.6))
    bias = data(c, (groups * outputs,), constant=c.chance()) if c.chance(0.7) else None
    if c.chance(0.3):
        window |= {"auto_pad": c.pick([*SAME, "VALID"]), "pads": None, "dilations": None}
    return c.op("Conv", x, weights, bias, group=groups, **window | {"kernel_shape": c.maybe(window["kernel_shape"])})


@generator("conv-phases", opsets="11-19", on="rknn-2.5", cases=16)
def filter_bank(c):
    window = draw_window(c, c.int(1, 2), dilation=1)
    window["kernel_shape"][-1], window["strides"][-1] = 8 * c.int(16, 20), 8 * c.int(1, 24)
    groups, inputs = c.int(1, 2), c.int(1, 2)
    sizes = [*(k + 2 for k in window["kernel_shape"][:-1]), window["kernel_shape"][-1] + c.int(0, 300)]
    x = data(c, (c.int(1, 2), groups * inputs, *sizes), constant=False, low=0, high=1)
    weights = data(c, (2 * groups, inputs, *window["kernel_shape"]), constant=True, low=0, high=1)
    return c.op("Conv", x, weights, c.maybe(data(c, (2 * groups,), constant=True)), group=groups, **window)


@generator("conv-transpose conv-transpose-phases", opsets="11+", on="opset-13", deny="ConvTranspose", cases=40)
@generator("conv-transpose-pads", opsets="11+", on="tensorrt-7.2 onnxruntime-1.7", cases=40)
def conv_transpose(c):
    axes = c.int(1, 3)
    window = draw_window(c, axes)
    if c.chance(0.4):
        window["kernel_shape"] = [stride * c.int(1, 2) for stride in window["strides"]]
        window |= {"dilations": [1] * axes, "pads": numbers(c, 2 * axes, 0, 1)}
    groups, inputs, outputs = c.int(1, 2), c.int(1, 2), c.int(1, 2)
    sizes = [c.size(3, 5) for _ in range(axes)]
    x = data(c, (c.size(1, 2), groups * inputs, *sizes))
    weights = data(c, (groups * inputs, outputs, *window["kernel_shape"]), constant=c.chance(0.8))
    bias = data(c, (groups * outputs,), constant=True) if c.chance() else None
    form = c.pick(["pads", "auto_pad", "output_shape"])
    full = [(n - 1) * s + e for n, s, e in zip(sizes, window["strides"], extents(window), strict=True)]
    if form == "pads":
        window["output_padding"] = c.maybe([c.int(0, stride - 1) for stride in window["strides"]])
    else:
        window |= {"pads": None, form: c.pick(SAME) if form == "auto_pad" else [n - c.int(0, 2) for n in full]}
    return c.op("ConvTranspose", x, weights, bias, group=groups, **window)


@generator("kernel-shape", opsets="11-17", on="tensorrt-8.6")
def computed_weights(c):
    kernel = [c.int(1, 3) for _ in range(c.int(1, 3))]
    x = c.tensor("float32", (c.size(low=1), 2, *(size + c.size(0, 2) for size in kernel)), low=-1, high=1)
    c.tolerate(atol=1e-5)  # The terms of a sum can cancel.
    return c.op("Conv", x, c.tensor("float32", (3, 2, *kernel), low=-1, high=1, constant=False))


@generator("pool-by-axis", opsets="11-17", on="tensorrt-8.6", cases=6)
def large_window(c):
    kernel, pads = [c.int(317, 320), c.int(317, 320)], [c.int(0, 2) for _ in range(4)]
    x = c.tensor("float32", (1, 1, kernel[0] + c.int(0, 2), kernel[1] + c.int(0, 2)), low=0, high=1, constant=False)
    op = c.in_turn(["MaxPool", "AveragePool"])
    options = {"count_include_pad": c.int(0, 1)} if op == "AveragePool" else {}
    c.tolerate(atol=1e-4)  # One sum of 100,000 floats rounds far more than two short ones.
    return c.op(op, x, kernel_shape=kernel, pads=pads, strides=[c.int(1, 2), c.int(1, 2)], **options)
