// The same resizing in another of the forms that the standard has for it.
#include <algorithm>
#include <cmath>

#include "passes/resampling/resizing.h"

namespace onnxfit {
namespace {

enum class Form { Scales, Sizes, Upsample };

template <typename Predicate>
bool on_all_axes(const Resizing& resizing, const Predicate& holds) {
  return std::ranges::all_of(resizing.stretches, holds);
}

bool grows(const Stretch& stretch) { return stretch.scale.range().min >= 1; }

bool repeats(const Stretch& stretch) {
  return stretch.scale.is_constant() && stretch.scale.number() == std::floor(stretch.scale.number());
}

/// Where several modes pick the same pixels, takes the one that backends have had the longest.
void prefer_common_modes(Resizing& resizing) {
  const bool several = on_all_axes(resizing, [](const Stretch& s) { return s.to.range().min > 1 || repeats(s); });
  const bool whole = on_all_axes(resizing, [](const Stretch& s) { return s.whole; });
  if ((resizing.coordinates == "pytorch_half_pixel" && several) ||
      (resizing.coordinates == "half_pixel_symmetric" && whole)) {
    resizing.coordinates = "half_pixel";
  }
  if (resizing.mode != "nearest" || (resizing.rounding.empty() && on_all_axes(resizing, grows))) {
    resizing.rounding = "floor";
  }
  const bool centred = (resizing.coordinates == "half_pixel" && resizing.rounding.starts_with("round")) ||
                       (resizing.coordinates == "tf_half_pixel_for_nn" && resizing.rounding == "floor");
  if (resizing.mode == "nearest" && centred && on_all_axes(resizing, repeats)) {
    resizing.coordinates = "asymmetric";
    resizing.rounding = "floor";
  }
}

/// Whether the scale alone leads to the new size, in float32 as well as in exact arithmetic.
bool scale_gives_size(const Stretch& stretch) {
  if (repeats(stretch)) return true;
  if (!stretch.scale.is_constant() || !stretch.from.is_constant() || !stretch.to.is_constant()) return false;
  const double size = stretch.from.number() * stretch.scale.number();
  return std::floor(size) == stretch.to.number() && std::floor(static_cast<float>(size)) == stretch.to.number();
}

/// Nothing, if no scales are known to do the same.
Val all_scales(Builder& b, const Match& node, const Resizing& resizing) {
  const int rank = node.input(0).rank();
  const Val given = node.input(node.op() == "Upsample" || node.opset() == 10 ? 1 : 2);
  if (given && !node.has("axes") && given.facts().dims() == Ints{rank}) return given;
  if (!on_all_axes(resizing, scale_gives_size)) return {};
  std::vector<double> scales(rank, 1);
  for (const Stretch& stretch : resizing.stretches) scales[stretch.axis] = stretch.scale.number();
  return b.constant(Tensor::of_reals(DataType::Float, {rank}, scales));
}

/// Nothing, if the coordinates depend on a scale that the sizes do not give back.
Val all_sizes(Builder& b, Val x, const Resizing& resizing) {
  const bool ignores_scale = resizing.coordinates == "align_corners";
  if (!ignores_scale && !on_all_axes(resizing, [](const Stretch& s) { return s.whole; })) return {};
  Sizes sizes;
  for (int axis = 0; axis < x.rank(); ++axis) sizes.emplace_back(b.dim(x, axis));
  for (const Stretch& stretch : resizing.stretches) sizes[stretch.axis] = stretch.to;
  return b.list(sizes);
}

Replacement resize_form(Builder& b, const Match& node) {
  const Val x = node.input(0);
  Resizing resizing = resizing_of(b, node);
  if (resizing.stretches.empty()) return x;
  prefer_common_modes(resizing);
  if (resizing.crops() || resizing.antialias || resizing.rounding.empty()) return {};
  if (resizing.coordinates == "tf_half_pixel_for_nn") return {};

  constexpr int kResizeFrom = 10;
  const Form form = b.opset() < kResizeFrom ? Form::Upsample : b.choose<Form>({Form::Scales, Form::Sizes});
  const Val amounts = form == Form::Sizes ? all_sizes(b, x, resizing) : all_scales(b, node, resizing);
  if (!amounts) return {};
  if (form == Form::Upsample) {
    const bool can = resizing.coordinates == "asymmetric" && resizing.rounding == "floor" && resizing.mode != "cubic";
    if (!can || !on_all_axes(resizing, grows)) return {};
    return b.op_at(kResizeFrom - 1, "Upsample", {x, amounts}, {{"mode", resizing.mode}});
  }
  Attributes attributes = {{"mode", resizing.mode},
                           {"coordinate_transformation_mode", resizing.coordinates},
                           {"nearest_mode", resizing.rounding}};
  if (resizing.mode == "cubic") {
    attributes.emplace_back("cubic_coeff_a", node.real("cubic_coeff_a"));
    attributes.emplace_back("exclude_outside", node.integer("exclude_outside"));
  }
  return b.op("Resize", form == Form::Sizes ? Vals{x, {}, {}, amounts} : Vals{x, {}, amounts}, attributes);
}

}  // namespace

extern const Rule kResizeForm = {
    .name = "resize-form",
    .ops = "Resize Upsample",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .summary = "Writes the same resizing by scales, by sizes or as Upsample, in the most common modes.",
    .details = R"(
    Upsample(x, scales)                           <->  Resize<asymmetric, floor>(x, scales)
    Resize<align_corners>(x, scales)               ->  Resize<align_corners>(x, sizes)
    Resize<nearest, half_pixel>(x, whole scales)   ->  Resize<nearest, asymmetric, floor>(x, whole scales)

Each form is used only where it provably reads the same pixels with the same weights.
)",
    .rewrite = resize_form,
};

}  // namespace onnxfit
