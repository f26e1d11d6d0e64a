"""No runtime here has these ops. The oracles say in numpy what the plugins' kernels do."""

import math

import numpy as np

from .. import generator

MMDEPLOY = {"domain": "mmdeploy"}
ON = {"opsets": "11-17", "on": "opset-13 opset-17", "total": True}


def floats(c, *shape, low=-1, high=1):
    c.tolerate(atol=1e-4)
    return c.tensor("float32", shape, low=low, high=high, special=False, constant=False)


def overlap(a, b, margin=0):
    def area(low, high):
        return np.prod(np.maximum(high - low + margin, 0))

    common = area(np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:]))
    return common and common / (area(a[:2], a[2:]) + area(b[:2], b[2:]) - common)


def corners(c, *shape, scale=1.0):
    def draw(rng):
        low = rng.random((*shape, 2)) * 0.7
        return (np.concatenate([low, low + 0.2 + rng.random((*shape, 2)) / 2], -1) * scale).astype(np.float32)

    return c.given(draw, (*shape, 4), constant=False)


def detect(boxes, scores, most, *, background=-1, each=None, least=0.3, across=False, margin=0):
    """For each image, rows of (score, class, box, corners...), padded with zeros and a class and box of -1."""
    rows = np.zeros((len(scores), most, 7), np.float32)
    rows[:, :, 1:3] = -1
    for image, table in enumerate(scores):
        classes = [label for label in range(table.shape[1]) if label != background]
        pairs = [(table[i, label], label, i) for label in classes for i in np.argsort(-table[:, label])[:each]]
        kept = []
        for score, label, i in sorted(pairs, reverse=True):
            box = boxes[image, i, label % boxes.shape[2]]
            rivals = [np.array(row[3:]) for row in kept if across or row[1] == label]
            if score > least and len(kept) < most and all(overlap(box, rival, margin) < 0.3 for rival in rivals):
                rows[image, len(kept)] = (score, label, i, *box)
                kept.append((score, label, i, *box))
    return rows


def candidates(c, scale=1.0):
    images, count, classes = c.size(1, 3), c.size(1, 7), c.int(1, 3)
    boxes = corners(c, images, count, c.pick([1, classes]), scale=scale)
    c.tolerate(atol=1e-5)
    shape, high = (images, count, classes), c.pick([0.2, 1, 1, 1])
    return boxes, c.given(lambda rng: rng.random(shape, np.float32) * high, shape, constant=False)


@generator("efficient-nms", cases=32, **ON)
def efficient(c):
    (boxes, scores), most, background = candidates(c), c.int(1, 6), c.int(-1, 0)
    centred, logits, across = c.int(0, 1), c.int(0, 1), c.int(0, 1)
    first, second = np.split(boxes.value, 2, -1)
    given = np.concatenate([first - second / 2, first + second / 2], -1) if centred else boxes.value
    chances, least = (1 / (1 + np.exp(-scores.value)), 0.6) if logits else (scores.value, 0.3)
    rows = detect(given, chances, most, background=background, least=least, across=across)
    labels = rows[..., 1].astype(np.int32)
    c.expect((labels >= 0).sum(1, np.int32, keepdims=True), rows[..., 3:], rows[..., 0], np.maximum(labels, 0))
    options = {"background_class": background, "box_coding": centred, "score_activation": logits, "iou_threshold": 0.3}
    options |= {"class_agnostic": across, "max_output_boxes": most, "score_threshold": least}
    return c.op("EfficientNMS_TRT", boxes, scores, outputs=4, domain="TRT", **options)


@generator("batched-nms", **ON)
def batched(c):
    normalized, dynamic, clips, background, most = c.int(0, 1), c.int(0, 1), c.int(0, 1), c.int(-1, 0), c.int(1, 4)
    (boxes, scores), each = candidates(c, 1 if normalized else 20), most + c.int(0, 2)
    rows = detect(boxes.value, scores.value, most, background=background, each=each, margin=1 - normalized)
    count = (rows[..., 1] >= 0).sum(1, np.int32, keepdims=bool(dynamic))
    c.expect(count, rows[..., 3:].clip(0, 1) if clips else rows[..., 3:], rows[..., 0], rows[..., 1])
    options = {"backgroundLabelId": background, "clipBoxes": clips, "isNormalized": normalized, "topK": each}
    options |= {"keepTopK": most, "scoreThreshold": 0.3, "iouThreshold": 0.3}
    op = "BatchedNMSDynamic_TRT" if dynamic else "BatchedNMS_TRT"
    return c.op(op, boxes, scores, outputs=4, domain="TRT", **options)


@generator("mmdeploy-nms", **ON)
def of_mmdeploy(c):
    (boxes, scores), most, each = candidates(c), c.int(1, 4), c.pick([-1, 4])
    rows = detect(boxes.value, scores.value, most, each=each if each > 0 else None)
    labels, indices = rows[..., 1].astype(np.int32), rows[..., 2].astype(np.int32)
    indices += np.maximum(labels, 0) % boxes.shape[2] * boxes.shape[1]
    c.expect(rows[..., [3, 4, 5, 6, 0]], labels, indices)
    options = {"background_label_id": -1, "clip_boxes": 0, "is_normalized": 0, "topk": each, "keep_topk": most}
    options |= {"score_threshold": 0.3, "iou_threshold": 0.3, "return_index": 1}
    return c.op("TRTBatchedNMS", boxes, scores, outputs=3, **options, **MMDEPLOY)


@generator("mmcv-nms", cases=12, **ON)
def of_mmcv(c):
    count, offset = c.size(1, 7), c.int(0, 1)
    boxes, scores = corners(c, count, scale=5), c.given(lambda rng: rng.random(count, np.float32), (count,), False)
    rows = detect(boxes.value[None, :, None], scores.value[None, :, None], count, least=-2, margin=offset)[0]
    c.expect(rows[rows[:, 1] >= 0, 2].astype(np.int64))
    return c.op("NonMaxSuppression", boxes, scores, iou_threshold=0.3, offset=offset, domain="mmcv")


def bilinear(image, y, x):
    """The image is [channels, height, width], with zeros around it."""
    rows, columns = (
        np.maximum(1 - abs(np.arange(size) - at), 0) for size, at in zip(image.shape[1:], (y, x), strict=True)
    )
    return np.einsum("chw,h,w->c", image, rows, columns)


@generator("mmcv-deform-conv", cases=12, **ON)
def deformable(c):
    modulated, domain, padding = c.int(0, 1), c.pick(["mmcv", "mmdeploy"]), [c.int(0, 1), c.int(0, 1)]
    x, w, places = floats(c, 1, 2, 4, 3), floats(c, 3, 2, 2, 2), (1 + padding[0] + 1, 2 + 2 * padding[1])
    offsets, mask, bias = floats(c, 1, 8, *places), floats(c, 1, 4, *places), floats(c, 3)
    y = np.zeros((1, 3, *places), np.float32)
    for row, column, i, j in np.ndindex(*places, 2, 2):
        down, right = offsets.value[0, :, row, column].reshape(2, 2, 2)[i, j]
        pixel = bilinear(x.value[0], 2 * row - padding[0] + i + down, column - padding[1] + j + right)
        y[0, :, row, column] += (
            w.value[:, :, i, j] @ pixel * (mask.value[0, 2 * i + j, row, column] if modulated else 1)
        )
    c.expect(y + bias.value[:, None, None] if modulated else y)
    options = {"stride": [2, 1], "dilation": [1, 1], "groups": 1, "deform_groups": 1, "domain": domain}
    if modulated:
        return c.op("MMCVModulatedDeformConv2d", x, offsets, mask, w, bias, padding=padding, **options)
    padding = np.repeat(padding, 2).tolist() if domain == "mmdeploy" else padding
    return c.op("MMCVDeformConv2d", x, offsets, w, padding=padding, **options)


@generator("mmcv-grid-sample", cases=8, **ON)
def grid(c):
    x, points, aligned = floats(c, 1, 2, 3, 4), floats(c, 1, 1, c.size(1, 3), 2), c.int(0, 1)
    at = (points.value[0, 0] + 1) / 2 * (np.array([4, 3]) - aligned) - (1 - aligned) / 2
    c.expect(np.array([bilinear(x.value[0], row, column) for column, row in at], np.float32).T[None, :, None])
    return c.op("grid_sampler", x, points, interpolation_mode=0, padding_mode=0, align_corners=aligned, **MMDEPLOY)


def pooled(image, region, stride, aligned):
    """One bin of 2 by 2 samples."""
    low, high = np.split(region / stride - aligned / 2, 2)
    sides = high - low if aligned else np.maximum(high - low, 1)
    points = [np.clip(low + sides * (np.array(at) + 0.5) / 2, 0, image.shape[-1] - 1) for at in np.ndindex(2, 2)]
    return np.mean([bilinear(image, y, x) for x, y in points], 0)[:, None, None]


@generator("mmcv-roi-align multi-level-roi-align", cases=16, opsets="11-17", on="opset-16 opset-17", total=True)
def regions(c):
    count, aligned, several = c.size(1, 4), c.int(0, 1), c.in_turn([False, True])
    levels = [floats(c, 2, 2, size, size) for size in (16, 8, 4)]

    def draw(rng):
        low = rng.random((count, 2)) * 4
        return np.hstack([rng.integers(0, 2, (count, 1)), low, low + rng.random((count, 2)) * 11]).astype(np.float32)

    given = c.given(draw, (count, 5), constant=False)
    rows = []
    for image, *region in given.value:
        extent = math.sqrt((region[2] - region[0]) * (region[3] - region[1]))
        level = int(np.clip(math.floor(math.log2(extent / 2 + 1e-6)), 0, 2)) if several else 1
        rows.append(pooled(levels[level].value[int(image)], np.array(region), 2**level, aligned))
    c.expect(np.array(rows, np.float32))
    options = {"aligned": aligned, "output_height": 1, "output_width": 1, "sampling_ratio": 2}
    if not several:
        return c.op("MMCVRoiAlign", levels[1], given, mode="avg", spatial_scale=0.5, domain="mmcv", **options)
    options |= {"featmap_strides": [1.0, 2.0, 4.0], "finest_scale": 2, "pool_mode": 1, "roi_scale_factor": 1.0}
    return c.op("MMCVMultiLevelRoiAlign", given, *levels, **options, **MMDEPLOY)


@generator("deformable-attention", cases=12, opsets="11-17", on="opset-13 tensorrt-8.2", total=True)
def attention(c):
    batch, queries, sizes = c.size(1, 2), c.size(1, 3), np.array([[3, 4], [2, 2]])
    values, weights = floats(c, batch, 16, 2, 3), floats(c, batch, queries, 2, 2, 2)
    points = floats(c, *weights.shape, 2, low=-0.3, high=1.3)
    y = np.zeros((batch, queries, 2, 3), np.float32)
    for at in np.ndindex(*weights.shape):
        item, query, head, level, _ = at
        image = np.split(values.value[item, :, head], [12])[level].T.reshape(3, *sizes[level])
        y[item, query, head] += weights.value[at] * bilinear(image, *(points.value[at][::-1] * sizes[level] - 0.5))
    c.expect(y.reshape(batch, queries, 6))
    inputs = [values, c.given(lambda _: sizes), [0, 12], points, weights]
    return c.op("MMCVMultiScaleDeformableAttention", *inputs, im2col_step=64, **MMDEPLOY)


def cubic_weights(size, scale):
    weights = np.zeros((size * scale, size))
    for row in range(size * scale):
        at = (row + 0.5) / scale - 0.5
        for tap in range(math.floor(at) - 1, math.floor(at) + 3):
            d = abs(at - tap)
            weight = (1.25 * d - 2.25) * d * d + 1 if d <= 1 else ((-0.75 * d + 3.75) * d - 6) * d + 3
            weights[row, np.clip(tap, 0, size - 1)] += weight
    return weights


@generator("mmdeploy-stand-in", cases=20, **ON)
def stand_in(c):
    op = c.in_turn(["GatherTopk", "GridPriorsTRT", "TRTBicubicInterpolate", "TRTInstanceNormalization", "attention"])
    x = floats(c, c.size(1, 2), 3, 4)
    if op == "GatherTopk":
        indices = c.indices(3, (x.shape[0], c.size(1, 3)), negative=False)
        c.expect(np.take_along_axis(x.value, indices.value[..., None], 1))
        return c.op(op, x, indices, **MMDEPLOY)
    if op == "GridPriorsTRT":
        anchors, rows, columns = floats(c, 3, 4), floats(c, c.size(1, 3)), floats(c, c.size(1, 3))
        shifts = [np.float32([4 * j, 8 * i] * 2) for i, j in np.ndindex(*rows.shape, *columns.shape)]
        c.expect(np.concatenate([anchors.value + shift for shift in shifts]))
        return c.op(op, anchors, rows, columns, stride_h=8, stride_w=4, **MMDEPLOY)
    if op == "TRTBicubicInterpolate":
        x = floats(c, 1, 2, 3, 4)
        c.expect((cubic_weights(3, 2) @ x.value @ cubic_weights(4, 3).T).astype(np.float32))
        return c.op(op, x, scale_factor=[2.0, 3.0], align_corners=0, **MMDEPLOY)
    if op == "TRTInstanceNormalization":
        scale, bias = floats(c, 3), floats(c, 3)
        normal = (x.value - x.value.mean(-1, keepdims=True)) / np.sqrt(x.value.var(-1, keepdims=True) + 0.5)
        c.expect(normal * scale.value[:, None] + bias.value[:, None])
        return c.op(op, x, scale, bias, epsilon=0.5, **MMDEPLOY)
    keys, values, mask = floats(c, x.shape[0], 2, 4), floats(c, x.shape[0], 2, 4), floats(c, 1, 3, 2)
    scores = np.exp(x.value @ keys.value.swapaxes(1, 2) / 2 + mask.value)
    weights = scores / scores.sum(-1, keepdims=True)
    c.expect(weights @ values.value, weights)
    return c.op("ScaledDotProductAttentionTRT", x, keys, values, mask, outputs=2, **MMDEPLOY)
