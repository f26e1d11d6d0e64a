#include "passes/resampling/resizing.h"

#include <algorithm>
#include <cmath>

namespace onnxfit {
namespace {

constexpr int kModesFrom = 11;

bool is_whole(double number) { return number == std::floor(number); }

bool is_known_whole(Val x) { return x.is_constant() && is_whole(x.number()); }

/// Nothing for an input that is omitted or empty. Any other must have `count` elements.
Val list_input(const Match& node, std::size_t index, std::int64_t count) {
  const Val list = node.input(index);
  if (!list || list.facts().dims() == Ints{0}) return {};
  if (list.facts().dims().value_or(Ints{count}) != Ints{count}) decline(cat("input ", index, " has the wrong length"));
  return list;
}

Val scales_of(Builder& b, const Match& node, std::int64_t count) {
  std::vector<double> scales;
  if (const auto* written = node.node().get<std::vector<float>>("scales")) {
    scales.assign(written->begin(), written->end());
  } else if (node.has("height_scale")) {
    scales = {1, 1, node.real("height_scale"), node.real("width_scale")};
  } else {
    return list_input(node, node.op() == "Resize" && node.opset() >= kModesFrom ? 2 : 1, count);
  }
  if (std::ssize(scales) != count) decline("it lacks a scale for some axis");
  return b.constant(Tensor::of_reals(DataType::Float, {count}, scales));
}

/// Sizes stay in integers where they can, since some backends compute shapes in nothing else.
void scale_by(Builder& b, Stretch& stretch, Val scale) {
  stretch.scale = scale;
  const double factor = scale.is_constant() ? scale.number() : 0.0;
  const bool in_range = factor > 0 && factor <= Builder::kEnd;
  if (scale.is_constant() && !in_range) decline("a scale is out of range");
  const Val exact = b.cast(stretch.from, DataType::Float) * scale;
  stretch.whole = is_known_whole(scale) || is_known_whole(exact);
  constexpr int kMostDenominator = 64;
  for (int denominator = 1; scale.is_constant() && denominator <= kMostDenominator; denominator *= 2) {
    if (is_whole(factor * denominator)) {
      stretch.to = stretch.from * static_cast<std::int64_t>(factor * denominator) / denominator;
      return;
    }
  }
  stretch.to = b.cast(b.floor(exact), DataType::Int64);
}

void size_to(Builder& b, Stretch& stretch, Val size, const Dim& old_size) {
  stretch.to = size;
  stretch.scale = b.cast(size, DataType::Float) / b.cast(stretch.from, DataType::Float);
  if (const auto& elements = size.facts().elements; elements && !old_size.is_static()) {
    const std::optional<Dim> factor = elements->at(0).divided_by(old_size);
    if (factor && factor->value() > 0) stretch.scale = b.scalar(*factor->value(), DataType::Float);
  } else if (size.is_constant() && old_size == size.ints()[0]) {
    stretch.scale = b.scalar(1, DataType::Float);  // Even for an empty axis.
  }
}

void keep_aspect_ratio(Builder& b, std::vector<Stretch>& stretches, bool not_larger) {
  Val scale;
  for (const Stretch& each : stretches) {
    scale = scale ? binary(not_larger ? Op("Min") : Op("Max"), scale, each.scale) : each.scale;
  }
  for (Stretch& stretch : stretches) {
    const Val exact = b.cast(stretch.from, DataType::Float) * scale;
    stretch.scale = scale;
    stretch.to = b.cast(b.floor(exact + 0.5), DataType::Int64);
    stretch.whole = is_known_whole(exact);
  }
}

std::vector<Stretch> stretches_of(Builder& b, const Match& node, bool crops) {
  const Val x = node.input(0);
  const Ints axes = node.ints("axes", axes_from(0, x.rank()));
  const std::int64_t count = std::ssize(axes);
  const Val sizes = list_input(node, 3, count);
  const Val scales = scales_of(b, node, count);
  if (sizes && scales) decline("it may have both scales and sizes");
  if (crops && !sizes) decline("runtimes disagree on the size that scales give to a cropped region");
  const Val region = crops ? b.cast(list_input(node, 1, 2 * count), DataType::Float) : Val();

  std::vector<Stretch> stretches(count);
  for (std::int64_t i = 0; i < count; ++i) {
    Stretch& stretch = stretches[i];
    stretch.axis = x.axis(axes[i]);
    stretch.from = b.dim(x, axes[i]);
    if (sizes) {
      size_to(b, stretch, b.gather(sizes, i, 0), x.dim(axes[i]));
    } else {
      scale_by(b, stretch, b.gather(scales, i, 0));
    }
    if (crops) {
      stretch.start = b.gather(region, i, 0);
      stretch.end = b.gather(region, count + i, 0);
    }
  }
  const std::string policy = node.text("keep_aspect_ratio_policy", "stretch");
  if (sizes && policy != "stretch") keep_aspect_ratio(b, stretches, policy == "not_larger");
  std::erase_if(stretches, [&](const Stretch& stretch) {
    return stretch.scale.is(1) && (!crops || (stretch.start.is(0) && stretch.end.is(1)));
  });
  return stretches;
}

}  // namespace

Resizing resizing_of(Builder& b, const Match& node) {
  Resizing resizing;
  resizing.mode = node.text("mode", "nearest");
  if (resizing.mode == "bilinear") resizing.mode = "linear";
  if (resizing.mode != "nearest" && resizing.mode != "linear" && resizing.mode != "cubic")
    decline("its mode is unknown");
  resizing.coordinates = node.text("coordinate_transformation_mode", "asymmetric");
  resizing.rounding = node.text("nearest_mode", node.op() == "Upsample" ? "floor" : "");
  resizing.stretches = stretches_of(b, node, resizing.crops());
  const auto may_shrink = [](const Stretch& stretch) { return stretch.scale.range().min < 1; };
  resizing.antialias = node.integer("antialias", 0) != 0 && resizing.mode != "nearest" &&
                       std::ranges::any_of(resizing.stretches, may_shrink);
  return resizing;
}

}  // namespace onnxfit
