import numpy as np

from .. import assumption, generator
from .spatial import data, draw_window, extents

COORDINATES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
NO_FLOATS = np.zeros(0, np.float32)


def floats(values):
    return np.array(values, np.float32)


@generator("resize-gather", opsets="11+", on="opset-19", deny="Resize", cases=80)
@generator("resize-form", opsets="11+", on="tensorrt-7.2 opset-9", cases=60)
def resize(c):
    x = data(c, (c.size(1, 2), 2, c.size(3, 7), c.size(3, 7)))
    mode = c.pick(["nearest", "nearest", "linear", "cubic"])
    newer = {11: ["tf_half_pixel_for_nn"], 19: ["half_pixel_symmetric"]}.get(c.opset, [])
    axes = c.maybe(c.shuffled([2, 3]), 0.3) if c.opset >= 18 else None
    options = {
        "mode": mode,
        "coordinate_transformation_mode": c.pick(COORDINATES + newer * 3),
        "nearest_mode": c.maybe(c.pick(ROUNDINGS)),
        "axes": axes,
        "antialias": c.maybe(1, 0.3) if mode != "nearest" else None,
    }
    if mode == "cubic":
        options |= {"cubic_coeff_a": c.maybe(-0.5), "exclude_outside": c.maybe(1)}
    empty = NO_FLOATS if c.opset < 13 else None
    if c.chance():
        scales = [c.pick([0.5, 0.7, 1.5, 2, 2, 2, 3]) for _ in range(2)]
        return c.op("Resize", x, empty, floats(scales if axes else [1, 1, *scales]), **options)
    sizes = [c.int(2, 12), c.int(2, 12)]
    if axes:
        options["keep_aspect_ratio_policy"] = c.maybe(c.pick(["not_larger", "not_smaller"]))
    else:
        sizes = c.op("Concat", c.op("Slice", c.op("Shape", x), [0], [2]), sizes, axis=0)
    return c.op("Resize", x, empty, empty, sizes, **options)


@generator("resize-gather", opsets="13+", on="tensorrt-8.6", cases=16)
def crop_and_resize(c):
    x = data(c, (1, 2, c.size(2, 5), c.size(2, 5)))
    region = floats([0, 0, c.float(-0.3, 0.5), c.float(-0.3, 0.5), 1, 1, c.float(0.5, 1.3), c.float(0.5, 1.3)])
    options = {"mode": c.pick(["nearest", "linear"]), "coordinate_transformation_mode": "tf_crop_and_resize"}
    sizes = [1, 2, c.pick([1, 6, 7]), c.pick([1, 6, 7])]
    return c.op("Resize", x, region, None, sizes, extrapolation_value=c.maybe(7.0), **options)


@generator("resize-form", opsets="7-10", on="opset-13", options="--opset 13", cases=16)
@generator("resize-gather", opsets="7-10", on="opset-10", deny="Resize Upsample", cases=16)
def old_resize(c):
    x = data(c, (1, 2, c.size(2, 5), c.size(2, 5)))
    scales = [1.0, 1.0] + [c.pick([1.5, 2.0, 3.0] + [0.6] * 3 * (c.opset == 10)) for _ in range(2)]
    op = "Resize" if c.opset == 10 else "Upsample"
    return c.op(op, x, scales=scales, mode=c.pick([None, "nearest", "linear"]))


@generator("affine-grid", opsets="20+", on="opset-11 tensorrt-7.2", total=True)
def affine_grid(c):
    axes, aligned = c.int(2, 3), c.maybe(1)
    image = c.tensor("float32", (c.size(1, 3), 1, *c.shape(axes, axes, low=2 if aligned else 1)))
    theta = data(c, (image.shape[0], axes, axes + 1), low=-2, high=2)
    c.tolerate(atol=1e-5)  # The terms of a sum can cancel.
    return c.op("AffineGrid", theta, c.op("Shape", image), align_corners=aligned)


@generator("grid-sample", opsets="16-21", on="opset-13 tensorrt-7.2", cases=60)
def grid_sample(c):
    mode = c.pick(["nearest", "linear", "cubic"])
    axes = c.int(2, 3) if c.opset >= 20 and mode != "cubic" else 2
    batch = c.size(1, 3)
    x = data(c, (batch, c.size(1, 2), *c.shape(axes, axes, low=2)))
    grid = data(c, (batch, *c.shape(axes, axes, low=1, high=3), axes), low=-3.5, high=3.5)
    padding = c.pick([None, "border", "reflection"])
    mode = mode if c.opset >= 20 or mode == "nearest" else "bi" + mode
    c.tolerate(atol=1e-4)
    return c.op("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=c.maybe(1))


@assumption("regions-span-a-pixel")
def regions_are_large(arrays):
    return (arrays[0][:, 2:] - arrays[0][:, :2] >= 2).all()  # The generator's scale is 0.5 at the least.


@generator("roi-align", opsets="10-21", on="opset-9 tensorrt-7.2", cases=20)
@generator("roi-align-shift", opsets="16-21", on="opset-13", cases=20)
def roi_align(c):
    batch, count = c.size(1, 2), c.size(1, 3)
    x = data(c, (batch, 2, c.size(2, 6), c.size(2, 6)))

    def regions(rng):
        starts = rng.uniform(-3, 5, (count, 2))
        return floats(np.hstack([starts, starts + rng.uniform(0.5, 9, (count, 2))]))

    return c.op(
        "RoiAlign",
        x,
        c.given(regions, (count, 4)),
        c.indices(batch, (count,), negative=False),
        output_height=c.int(1, 3),
        output_width=c.int(1, 3),
        sampling_ratio=c.int(0 if c.target == "opset-13" else 1, 2),
        spatial_scale=c.maybe(0.5),
        coordinate_transformation_mode=c.maybe("output_half_pixel", 0.3),
    )


@generator("deform-conv", opsets="19+", on="opset-13", cases=12)
def deform_conv(c):
    window = draw_window(c, 2)
    batch, groups, sets, pads = c.size(1, 2), c.int(1, 2), c.int(1, 2), window["pads"]
    sizes = [c.size(extent, extent + 2) for extent in extents(window)]
    places = [(sizes[i] + pads[i] + pads[2 + i] - extents(window)[i]) // window["strides"][i] + 1 for i in range(2)]
    taps = sets * int(np.prod(window["kernel_shape"]))
    x = data(c, (batch, 2, *sizes))
    weights = data(c, (2 * groups, 2 // groups, *window["kernel_shape"]))
    offsets = data(c, (batch, 2 * taps, *places))
    bias = data(c, (2 * groups,)) if c.chance() else None
    mask = data(c, (batch, taps, *places)) if c.chance() else None
    return c.op("DeformConv", x, weights, offsets, bias, mask, group=groups, offset_group=sets, **window)
