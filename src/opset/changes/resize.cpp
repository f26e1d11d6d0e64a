// Changes to Resize.
#include <algorithm>
#include <cmath>

#include "opset/changes/steps.h"
#include "support/text.h"

namespace onnxfit::steps {
namespace {

// The inputs from opset 11. In opset 10, the scales stand in the place of the roi.
constexpr std::size_t kRoi = 1;
constexpr std::size_t kScales = 2;
constexpr std::size_t kSizes = 3;
constexpr const char* kCoordinates = "coordinate_transformation_mode";

using Reals = std::vector<double>;

bool given(const Spelling& s, std::size_t index) { return s.input(index) && !has_size(*s.input(index), 0); }

bool is_whole(double number) { return number == std::floor(number); }

TensorPtr float_list(const Reals& values) { return Tensor::of_reals(DataType::Float, {std::ssize(values)}, values); }

/// The axes that the scales or sizes speak of.
Ints resized_axes(const Spelling& s) {
  Ints axes = s.list("axes");
  for (std::int64_t& axis : axes) axis = s.resolve(axis, s.rank());
  for (int axis = 0; !s.has("axes") && axis < s.rank(); ++axis) axes.push_back(axis);
  return axes;
}

/// `size` over `old_size`, if that is one number whatever the symbols are.
std::optional<double> ratio(const Dim& size, const Dim& old_size) {
  if (size == old_size) return 1;
  if (size.value() > 0 && old_size.value() > 0) return static_cast<double>(*size.value()) / *old_size.value();
  const std::optional<Dim> quotient = old_size.is_static() ? std::nullopt : size.divided_by(old_size);
  if (quotient && quotient->value() > 0) return *quotient->value();
  return std::nullopt;
}

/// The scale of each resized axis, whether it is given or follows from the sizes.
std::optional<Reals> known_scales(const Spelling& s) {
  if (!given(s, kSizes)) {
    const TensorPtr scales = s.constant_or_null(kScales);
    return scales ? std::optional(scales->reals()) : std::nullopt;
  }
  const auto sizes = s.elements(kSizes);
  if (!sizes || !s.input(0)->shape) return std::nullopt;
  const Ints axes = resized_axes(s);
  if (axes.size() != sizes->size()) return std::nullopt;
  Reals scales;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::optional<double> scale = ratio((*sizes)[i], s.shape()[axes[i]]);
    if (!scale) return std::nullopt;
    scales.push_back(*scale);
  }
  return scales;
}

/// Whether each scale, times its axis's size, is a whole number.
bool gives_whole_sizes(const Spelling& s, const Reals& scales) {
  if (std::ranges::all_of(scales, is_whole)) return true;
  if (!s.input(0)->shape) return false;
  return std::ranges::equal(scales, resized_axes(s), [&](double scale, std::int64_t axis) {
    const std::optional<std::int64_t> size = s.shape()[axis].value();
    return is_whole(scale) || (size && is_whole(static_cast<float>(scale) * static_cast<double>(*size)));
  });
}

/// How opset 10 rounds to the nearest pixel: down on an axis that grows, and up on one that shrinks.
std::string old_nearest_mode(const Spelling& s, const Range& scales) {
  s.require(scales.min >= 1 || scales.max <= 1,
            "it rounds in another way, unless its scales are known to be all at least 1 or all at most 1");
  return scales.min >= 1 ? "floor" : "ceil";
}

/// Whether it repeats each pixel a whole number of times, which several modes do alike.
bool repeats_pixels(const Spelling& s) {
  const std::optional<Reals> scales = known_scales(s);
  if (!scales || !std::ranges::all_of(*scales, is_whole)) return false;
  const std::string coordinates = s.text(kCoordinates);
  const std::string rounding = s.text("nearest_mode");
  if (coordinates == "half_pixel" || coordinates == "pytorch_half_pixel") return rounding.starts_with("round");
  return coordinates == "tf_half_pixel_for_nn" && rounding == "floor";
}

void lower_to_opset_10(Spelling& s) {
  const bool nearest = s.text("mode") == "nearest";
  s.require(s.text("mode") != "cubic", "it has no mode 'cubic'");
  if (given(s, kSizes)) {
    const std::optional<Reals> scales = known_scales(s);
    s.require(scales && gives_whole_sizes(s, *scales), "it takes no sizes, and no scales are known to give these");
    s.set_input(kScales, float_list(*scales));
  }
  s.omit_input(kSizes);
  if (!nearest || !repeats_pixels(s)) {
    s.require(s.text(kCoordinates) == "asymmetric", cat("its ", kCoordinates, " can only be asymmetric"));
    const std::string rounding = nearest ? old_nearest_mode(s, s.input(kScales)->range) : "";
    s.require(!nearest || s.text("nearest_mode") == rounding, cat("its nearest_mode can only be ", rounding));
  }
  for (const char* name : {kCoordinates, "nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value"}) {
    s.unset(name);
  }
  s.omit_input(kRoi);
  s.swap_inputs(kRoi, kScales);
}

/// Replaces the sizes with those that the policy makes of them. Where it rounds one, the scale no longer follows.
void apply_aspect_ratio_policy(Spelling& s) {
  const std::string policy = s.text("keep_aspect_ratio_policy");
  s.unset("keep_aspect_ratio_policy");
  if (policy == "stretch" || !given(s, kSizes)) return;
  const std::string_view limit = "it cannot keep the aspect ratio, unless that gives whole sizes which are known";
  const std::optional<Reals> scales = known_scales(s);
  s.require(scales && !scales->empty(), limit);
  const double scale = policy == "not_larger" ? std::ranges::min(*scales) : std::ranges::max(*scales);
  Ints sizes;
  for (const std::int64_t axis : resized_axes(s)) {
    const std::optional<std::int64_t> size = s.shape()[axis].value();
    s.require(size && is_whole(scale * *size), limit);
    sizes.push_back(std::llround(scale * *size));
  }
  s.set_input(kSizes, Tensor::list(sizes));
}

/// Rewrites an input that has one value for each of `places` as one with all values, the others being as in `all`.
void spread(Spelling& s, std::size_t index, const Ints& places, Reals all) {
  const TensorPtr some = s.constant(index);
  s.require(some->size() == places.size(), "it needs a value for each of its axes");
  for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = some->real(i);
  s.set_input(index, Tensor::of_reals(some->type(), {std::ssize(all)}, all));
}

void spread_over_all_axes(Spelling& s) {
  const int rank = s.rank();
  const Ints axes = resized_axes(s);
  if (axes.size() == rank && std::ranges::is_sorted(axes)) return;
  if (s.text(kCoordinates) == "tf_crop_and_resize" && given(s, kRoi)) {
    Ints corners = axes;
    for (const std::int64_t axis : axes) corners.push_back(axis + rank);
    Reals whole(rank, 0);
    whole.resize(2 * whole.size(), 1);
    spread(s, kRoi, corners, whole);
  } else {
    s.omit_input(kRoi);
  }
  if (given(s, kScales)) spread(s, kScales, axes, Reals(rank, 1));
  if (!given(s, kSizes)) return;
  Reals sizes;
  for (int axis = 0; axis < rank; ++axis) {
    const std::optional<std::int64_t> size = s.shape()[axis].value();
    s.require(size || std::ranges::count(axes, axis) > 0, "it needs sizes for all axes, so the others must be static");
    sizes.push_back(size.value_or(0));
  }
  spread(s, kSizes, axes, sizes);
}

}  // namespace

void resize_coordinates(Spelling& s) {
  if (!s.rising()) {
    lower_to_opset_10(s);
    return;
  }
  s.swap_inputs(kRoi, kScales);
  s.set_input(kRoi, float_list({}));
  s.set({kCoordinates, std::string("asymmetric")});
  if (s.text("mode") == "nearest") s.set({"nearest_mode", old_nearest_mode(s, s.input(kScales)->range)});
}

// Opset 11 wants an empty tensor for an input that is not used, and 13 wants it omitted.
void resize_placeholders(Spelling& s) {
  for (const std::size_t index : {kRoi, kScales}) {
    if (s.rising() && !given(s, index)) s.omit_input(index);
    if (!s.rising() && !s.input(index)) s.set_input(index, float_list({}));
  }
  if (s.rising() && s.text(kCoordinates) == "tf_half_pixel_for_nn") {
    // It lies half a pixel above half_pixel, so rounding it down is rounding that to the nearest.
    s.require(s.text("mode") == "nearest" && s.text("nearest_mode") == "floor", "it has no tf_half_pixel_for_nn");
    s.set({kCoordinates, std::string("half_pixel")});
    s.set({"nearest_mode", std::string("round_prefer_ceil")});
  }
}

void resize_axes_and_filters(Spelling& s) {
  if (s.rising()) return;
  apply_aspect_ratio_policy(s);
  if (s.integer("antialias") != 0 && s.text("mode") != "nearest") {
    const std::optional<Reals> scales = known_scales(s);
    s.require(scales && std::ranges::all_of(*scales, [](double scale) { return scale >= 1; }),
              "it has no antialiasing, which matters where it shrinks");
  }
  s.unset("antialias");
  if (s.has("axes")) spread_over_all_axes(s);
  s.unset("axes");
}

// half_pixel_symmetric centres what rounding the output's size cuts off.
void resize_symmetric(Spelling& s) {
  if (s.rising() || s.text(kCoordinates) != "half_pixel_symmetric") return;
  apply_aspect_ratio_policy(s);
  const std::optional<Reals> scales = known_scales(s);
  s.require(given(s, kSizes) || (scales && gives_whole_sizes(s, *scales)), "it has no half_pixel_symmetric");
  s.set({kCoordinates, std::string("half_pixel")});
}

}  // namespace onnxfit::steps
