// Resize from Gathers. The tables are written as nodes, which fold into constants where the sizes are static.
#include <ranges>

#include "passes/resampling/resizing.h"
#include "passes/resampling/taps.h"

namespace onnxfit {
namespace {

/// Where each new pixel lies among the old ones. The order of the steps is the standard's, so that ties round alike.
Val source_coordinates(Builder& b, const std::string& mode, const Stretch& stretch) {
  const Val pixel = b.iota(stretch.to, DataType::Float);
  const Val from = b.cast(stretch.from, DataType::Float);
  const Val to = b.cast(stretch.to, DataType::Float);
  if (mode == "asymmetric") return pixel / stretch.scale;
  if (mode == "align_corners") return pixel * (from - 1) / b.max(to - 1, 1);
  if (mode == "tf_crop_and_resize") {
    const Val spaced = pixel * (stretch.end - stretch.start) * (from - 1) / b.max(to - 1, 1);
    return b.where(to > 1, stretch.start * (from - 1) + spaced, (stretch.start + stretch.end) * 0.5 * (from - 1));
  }
  const Val centre = (pixel + 0.5) / stretch.scale;
  if (mode == "tf_half_pixel_for_nn") return b.where(b.equal(stretch.scale, 1), pixel, centre);
  if (mode == "half_pixel") return centre - 0.5;
  if (mode == "pytorch_half_pixel") return b.where(to > 1, centre - 0.5, 0);
  if (mode == "half_pixel_symmetric") return from / 2 * (1 - to / (stretch.scale * from)) + centre - 0.5;
  decline("its coordinate_transformation_mode is unknown");
}

Val nearest_pixel(Builder& b, const std::string& rounding, Val coordinates, Val scale) {
  const auto ceil = [&](Val x) { return b.op("Ceil", {x}); };
  if (rounding == "floor") return b.floor(coordinates);
  if (rounding == "ceil") return ceil(coordinates);
  if (rounding == "round_prefer_floor") return ceil(coordinates - 0.5);
  if (rounding == "round_prefer_ceil") return b.floor(coordinates + 0.5);
  if (!rounding.empty()) decline("its nearest_mode is unknown");
  return b.where(scale < 1, ceil(coordinates), b.floor(coordinates));
}

Val interpolate(Builder& b, const Match& node, const Resizing& resizing, Val x, const Stretch& stretch,
                Val coordinates) {
  const Filter filter = {resizing.mode == "cubic", node.real("cubic_coeff_a", -0.75F)};
  auto [pixels, weights] = taps_around(b, coordinates, filter, resizing.antialias ? b.min(stretch.scale, 1) : Val());
  // Both taps of a plain linear filter at the edge are the same pixel, so leaving one out changes nothing.
  const bool excludes = node.integer("exclude_outside", 0) != 0 && (filter.cubic || resizing.antialias);
  if (excludes) weights = b.where((pixels > -1) & (pixels < b.cast(stretch.from, DataType::Float)), weights, 0);
  if (excludes || resizing.antialias) weights = weights / b.reduce("ReduceSum", weights, {0});

  const Val taps = b.gather(x, nearest_inside(b, pixels, stretch.from), stretch.axis);
  const Val weighted = taps * b.place(b.cast(weights, x.type()), stretch.axis, taps.rank());
  return b.reduce("ReduceSum", weighted, {stretch.axis}, false);
}

Replacement resize_gather(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Resizing resizing = resizing_of(b, node);
  const bool nearest = resizing.mode == "nearest";
  if (!nearest && !is_float(x.type())) decline("runtimes disagree on how to round interpolated integers");

  Val y = nearest ? x : b.widen(x);
  Val outside = b.scalar(0, DataType::Bool);
  for (const Stretch& stretch : resizing.stretches | std::views::reverse) {
    const Val coordinates = source_coordinates(b, resizing.coordinates, stretch);
    if (nearest) {
      const Val pixels = nearest_pixel(b, resizing.rounding, coordinates, stretch.scale);
      y = b.gather(y, nearest_inside(b, pixels, stretch.from), stretch.axis);
    } else {
      y = interpolate(b, node, resizing, y, stretch, coordinates);
    }
    if (!resizing.crops()) continue;
    const Val beyond = (coordinates < 0) | (coordinates > b.cast(stretch.from - 1, DataType::Float));
    if (beyond.range().max > 0) outside = outside | b.place(beyond, stretch.axis, x.rank());
  }
  if (!outside.is(0)) y = b.where(outside, node.real("extrapolation_value"), y);
  return b.cast(y, x.type());
}

}  // namespace

extern const Rule kResizeGather = {
    .name = "resize-gather",
    .ops = "Resize Upsample",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .summary = "Resizes one axis at a time, with a Gather and a weighted sum.",
    .details = R"(
    Resize<nearest>(x)  ->  Gather(x, pixels[new size], axis)
    Resize<linear>(x)   ->  ReduceSum(Gather(x, pixels[2, new size], axis) * weights)

It covers every mode of every opset, with antialiasing and cropping. The tables are constants for static sizes, and are
computed at run time otherwise. Coordinates are float32, as in ONNX Runtime. Linear and cubic modes need floats, and an
infinity or a NaN reaches every result that has it among its taps, even with a weight of 0.
)",
    .rewrite = resize_gather,
};

}  // namespace onnxfit
