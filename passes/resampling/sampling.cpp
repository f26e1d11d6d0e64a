// The ops that read an image at points which the model computes, and the one that lays such points out.
#include "passes/resampling/taps.h"
#include "passes/spatial/window.h"

namespace onnxfit {
namespace {

Replacement affine_grid(Builder& b, const Match& node) {
  const Val theta = node.input(0);
  const Val sizes = node.input(1);
  const int axes = static_cast<int>(sizes.size(0)) - kFirstSpatial;
  const auto column = [&](int index) { return b.unsqueeze(b.gather(theta, index, 2), axes_from(1, axes + 1)); };
  Val grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Val count = b.gather(sizes, kFirstSpatial + axis, 0);
    const Val size = b.cast(count, theta.type());
    const Val span = node.integer("align_corners") != 0 ? b.max(size - 1, 1) : size;
    const Val coordinates = (b.iota(count, theta.type()) * 2 - (size - 1)) / span;
    grid = grid + b.place(coordinates, 1 + axis, axes + 2) * column(axes - 1 - axis);  // The last axis comes first.
  }
  return grid;
}

/// Mirrors pixels into the image, at the centres of its outer pixels or at their far edges.
Val reflect(Builder& b, Val pixels, Val size, bool at_centres) {
  const Val period = at_centres ? b.max((size - 1) * 2, 1) : size * 2;
  const Val shifted = at_centres ? pixels : pixels + 0.5;
  const Val mirrored = b.abs(shifted - b.floor(shifted / period + 0.5) * period);
  return at_centres ? mirrored : mirrored - 0.5;
}

Taps grid_taps(Builder& b, const Match& node, Val normalized, Val size) {
  const std::string mode = node.text("mode");
  const std::string padding = node.text("padding_mode");
  const bool aligned = node.integer("align_corners") != 0;
  if (mode != "nearest" && mode != "linear" && mode != "cubic") decline("its mode is unknown");
  const Val at = aligned ? (normalized + 1) / 2 * (size - 1) : ((normalized + 1) * size - 1) / 2;
  Taps taps = mode == "nearest" ? Taps{b.op("Round", {at}), {}} : taps_around(b, at, {.cubic = mode == "cubic"});
  if (padding == "reflection") taps.pixels = reflect(b, taps.pixels, size, aligned);
  return taps;
}

Replacement grid_sample(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val grid = node.input(1);
  if (node.text("mode") != "nearest" && !is_float(x.type())) decline("it interpolates integers");
  const Val points = b.merge(grid, 1, grid.rank() - 1);
  std::vector<Taps> taps;
  for (int axis = kFirstSpatial; axis < x.rank(); ++axis) {
    // The grid lists the last axis first.
    taps.push_back(grid_taps(b, node, b.gather(points, x.rank() - 1 - axis, 2), b.cast(b.dim(x, axis), grid.type())));
  }
  const Outside outside = node.text("padding_mode") == "zeros" ? Outside::Zeros : Outside::Edge;
  const Val y = sample(b, x, b.place(b.iota(b.dim(x, 0)), 0, 2), taps, outside);
  return b.reshape(b.move_axis(y, 0, 1), {b.dims(x, 0, kFirstSpatial), b.dims(grid, 1, grid.rank() - 1)});
}

bool shifts_regions(const Match& node) { return node.text("coordinate_transformation_mode") == "half_pixel"; }

Replacement roi_align_shift(Builder& b, const Match& node) {
  if (!shifts_regions(node)) return {};
  b.assume("regions-span-a-pixel", "each region of RoiAlign is at least one pixel of its feature map wide and high",
           node.input(1));
  const Val regions = node.input(1) - 0.5 / node.real("spatial_scale");
  return b.again(node, {node.input(0), regions, node.input(2)},
                 {{"coordinate_transformation_mode", std::string("output_half_pixel")}});
}

/// The taps of evenly spaced samples along one side of each region, as [taps, regions, samples].
Taps region_taps(Builder& b, const Match& node, int axis, std::int64_t samples) {
  const Val x = node.input(0);
  const Val corners = node.input(1) * node.real("spatial_scale") - (shifts_regions(node) ? 0.5 : 0.0);
  const int column = x.rank() - 1 - axis;  // Each row is x1, y1, x2, y2.
  const Val start = b.slice(corners, 1, column, column + 1);
  Val length = b.slice(corners, 1, column + 2, column + 3) - start;
  if (!shifts_regions(node)) length = b.max(length, 1);
  const Val at = start + length * ((b.iota(samples, x.type()) + 0.5) / samples);
  // Up to a pixel outside the image a sample takes the edge, and beyond that it is 0.
  Taps taps = taps_around(b, at, {});
  taps.weights = b.where((at < -1) | (at > b.cast(b.dim(x, axis), x.type())), 0, taps.weights);
  return taps;
}

Replacement roi_align(Builder& b, const Match& node) {
  const std::int64_t ratio = node.integer("sampling_ratio");
  if (node.text("mode") != "avg") decline("runtimes disagree on what its mode 'max' means");
  if (ratio <= 0) decline("without a sampling_ratio, the number of samples depends on each region");
  const Taps rows = region_taps(b, node, 2, node.integer("output_height") * ratio);
  const Taps columns = region_taps(b, node, 3, node.integer("output_width") * ratio);
  const auto crossed = [&](const Taps& taps, int axis) {
    return Taps{b.unsqueeze(taps.pixels, {axis}), b.unsqueeze(taps.weights, {axis})};
  };
  const Val samples =
      sample(b, node.input(0), b.place(node.input(2), 0, 3), {crossed(rows, 3), crossed(columns, 2)}, Outside::Edge);
  const Window bins(2, {.kernel = ratio, .stride = ratio});
  const Val by_region = b.move_axis(samples, 0, 1);  // Backends pool an empty batch, but no other empty axis.
  return ratio == 1 ? by_region : b.op("AveragePool", {by_region}, attributes_of(bins));
}

/// The bilinear taps of DeformConv along one axis, for points of shape [images, kernel taps, places].
Taps deformed_taps(Builder& b, Val x, const Window& window, Val offsets, int i) {
  const Ints others = i == 0 ? Ints{1, 3} : Ints{0, 2};
  const Val regular = b.unsqueeze(tap_positions(b, b.dim(x, kFirstSpatial + i), window[i]), others);
  const Val spread =
      b.expand(b.cast(regular, x.type()), {window[0].kernel, window[1].kernel, all_places(b, x, window)});
  return taps_around(b, b.gather(offsets, i, 2) + b.reshape(spread, {b.dim(offsets, 1), b.dim(offsets, 3)}), {});
}

Replacement deform_conv(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val weights = node.input(1);
  const Window window = written_window(node);
  const std::int64_t groups = node.integer("group", 1);
  const std::int64_t sets = node.integer("offset_group", 1);
  if (window.size() != 2 || groups < 1 || sets < 1) decline("it is no 2-D convolution");

  // The channels that share their offsets are sampled as an image of their own.
  const Val images = b.dim(x, 0) * sets;
  const Val kernel = b.count(weights, kFirstSpatial);
  const Val count = b.count(node.input(2), kFirstSpatial);
  const Val offsets = b.reshape(node.input(2), {images, kernel, 2, count});
  const std::vector<Taps> taps = {deformed_taps(b, x, window, offsets, 0), deformed_taps(b, x, window, offsets, 1)};
  Val columns = sample(b, b.reshape(x, {images, b.dim(x, 1) / sets, b.dims(x, kFirstSpatial)}),
                       b.place(b.iota(images), 0, 3), taps, Outside::Zeros);
  if (node.input(4)) columns = columns * b.reshape(node.input(4), {images, kernel, count});

  const Val depth = b.count(weights, 1);
  const Val y = b.matmul(b.reshape(weights, {1, groups, b.dim(weights, 0) / groups, depth}),
                         b.reshape(b.move_axis(columns, 0, 1), {b.dim(x, 0), groups, depth, count}));
  return add_bias(b, b.reshape(y, {b.dim(x, 0), b.dim(weights, 0), b.dims(node.input(2), kFirstSpatial)}),
                  node.input(3));
}

}  // namespace

extern const Rule kAffineGrid = {
    .name = "affine-grid",
    .ops = "AffineGrid",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Adds up the columns of each matrix, weighted by the coordinates along each axis.",
    .details = R"(
    AffineGrid(theta, [N, C, H, W])  ->  theta[:, :, 0] * x[W] + theta[:, :, 1] * y[H] + theta[:, :, 2]

With `align_corners`, the standard divides by 0 on an axis of size 1. Its coordinate is then 0, as in PyTorch.
)",
    .rewrite = affine_grid,
};

extern const Rule kGridSample = {
    .name = "grid-sample",
    .ops = "GridSample",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Gathers the pixels around each point, and sums them by their weights.",
    .details = R"(
    GridSample(x, grid)  ->  ReduceSum(Gather(x[C, N*H*W], positions[2, 2, N, points]) * weights)

It covers every mode and padding, any number of spatial axes, and dynamic sizes. Positions are integers, so a large batch
loses nothing, and no value in the grid can lead outside the data. A point that is infinite or NaN interpolates to NaN.
The padding applies to each tap of a cubic, as in PyTorch and ONNX Runtime.
)",
    .rewrite = grid_sample,
};

extern const Rule kRoiAlignShift = {
    .name = "roi-align-shift",
    .ops = "RoiAlign",
    .fidelity = Fidelity::Conditional,
    .summary = "Moves the regions by half a pixel, for the RoiAlign from before opset 16.",
    .details = R"(
    RoiAlign<half_pixel>(x, regions)  ->  RoiAlign<output_half_pixel>(x, regions - 0.5 / spatial_scale)

It assumes that no region is smaller than a pixel of the feature map, since the older op enlarges those.
)",
    .rewrite = roi_align_shift,
};

extern const Rule kRoiAlign = {
    .name = "roi-align",
    .ops = "RoiAlign",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Samples each region with a Gather, and averages the samples of each bin.",
    .details = R"(
    RoiAlign(x, regions)  ->  AveragePool(bilinear samples[C, regions, height * ratio, width * ratio])

It needs the mode `avg`, and a `sampling_ratio`.
)",
    .rewrite = roi_align,
};

extern const Rule kDeformConv = {
    .name = "deform-conv",
    .ops = "DeformConv",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Samples the displaced taps into columns, and multiplies them by the weights.",
    .details = R"(
    DeformConv(x, w, offsets, bias, mask)  ->  MatMul(w, bilinear samples of x at (taps + offsets) * mask) + bias

It takes two spatial axes. The gathered tensor holds 4 pixels for each tap of each window.
)",
    .rewrite = deform_conv,
};

}  // namespace onnxfit
