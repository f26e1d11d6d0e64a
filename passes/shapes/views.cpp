// Flatten, Reshape, Squeeze and Unsqueeze, each in terms of the others.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Ints unit_axes(const Shape& shape) {
  Ints axes = axes_from(0, std::ssize(shape));
  std::erase_if(axes, [&](std::int64_t axis) { return shape[axis] != 1; });
  return axes;
}

Shape without_units(Shape shape) {
  std::erase(shape, Dim(1));
  return shape;
}

/// The axes that a Squeeze removes or an Unsqueeze adds, in rising order and counted from the front.
Ints plain_axes(const Match& node) {
  const Val x = node.input(0);
  if (!node.input(1)) {
    if (!x.facts().dims()) decline("it removes every axis of size 1, and which those are depends on dynamic sizes");
    return unit_axes(x.shape());
  }
  Ints axes = node.input(1).ints("its axes");
  if (axes.empty() && node.op() == "Squeeze") decline("runtimes disagree on what an empty list of axes means");
  for (std::int64_t& axis : axes) {
    if (axis < 0) axis += x.rank() + (node.op() == "Unsqueeze" ? std::ssize(axes) : 0);
  }
  std::ranges::sort(axes);
  return axes;
}

Replacement view_axes(Builder& b, const Match& node) {
  const Ints axes = plain_axes(node);
  const Val given = node.input(1);
  if (given && given.rank() == 1 && !axes.empty() && given.ints() == axes) return {};
  return node.op() == "Squeeze" ? b.squeeze(node.input(0), axes) : b.unsqueeze(node.input(0), axes);
}

Replacement view_as_reshape(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (node.op() == "Flatten") {
    const int axis = node.integer("axis") == x.rank() ? x.rank() : x.axis(node.integer("axis"));
    return b.reshape(x, {b.count(x, 0, axis), b.count(x, axis)});
  }
  const Ints axes = plain_axes(node);
  Sizes sizes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (node.op() == "Unsqueeze" || !std::ranges::binary_search(axes, axis)) sizes.emplace_back(b.dim(x, axis));
  }
  if (node.op() == "Unsqueeze") {
    for (const std::int64_t axis : axes) sizes.insert(sizes.begin() + axis, 1);
  }
  return b.reshape(x, sizes);
}

/// `x` with other axes of size 1, if that is all that differs.
Val with_units_of(Builder& b, Val x, const Shape& wanted) {
  if (without_units(x.shape()) != without_units(wanted)) return {};
  Ints surplus;
  Ints missing;
  for (std::size_t from = 0, to = 0; from < x.shape().size() || to < wanted.size(); ++from, ++to) {
    const auto is_unit = [](const Shape& shape, std::size_t axis) { return axis < shape.size() && shape[axis] == 1; };
    while (is_unit(x.shape(), from) && !is_unit(wanted, to)) surplus.push_back(static_cast<std::int64_t>(from++));
    while (is_unit(wanted, to) && !is_unit(x.shape(), from)) missing.push_back(static_cast<std::int64_t>(to++));
  }
  return b.unsqueeze(b.squeeze(x, surplus), missing);
}

Replacement reshape_as_views(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const InternedShape& wanted = node.output().shape;
  if (!wanted) return {};
  if (wanted->empty()) return b.squeeze(x, axes_from(0, x.rank()));
  if (const Val same = with_units_of(b, x, *wanted)) return same;
  if (without_units(*wanted).size() > 2) return {};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (const Val flat = with_units_of(b, b.op("Flatten", {x}, {{"axis", axis}}), *wanted)) return flat;
  }
  return {};
}

Replacement transpose_units(Builder& b, const Match& node) {
  const Val x = node.input(0);
  Ints backwards = axes_from(0, x.rank());
  std::ranges::reverse(backwards);
  Ints order = node.ints("perm", backwards);
  std::erase_if(order, [&](std::int64_t axis) { return x.dim(axis) == 1; });
  if (!std::ranges::is_sorted(order) || !node.output().shape) return {};
  return with_units_of(b, x, *node.output().shape);
}

}  // namespace

extern const Rule kViewAxes = {
    .name = "view-axes",
    .ops = "Squeeze Unsqueeze",
    .summary = "Writes out the axes, counted from the front.",
    .details = R"(
    Unsqueeze(x[2, 3], [-1])  ->  Unsqueeze(x, [2])
    Squeeze(x[1, 3, 1])       ->  Squeeze(x, [0, 2])

Without axes, all sizes must be static.
)",
    .rewrite = view_axes,
};

extern const Rule kViewAsReshape = {
    .name = "view-as-reshape",
    .ops = "Flatten Squeeze Unsqueeze",
    .summary = "Writes a Flatten, a Squeeze or an Unsqueeze as a Reshape.",
    .details = R"(
    Flatten<axis=0>(x[B, 3])  ->  Reshape(x, [1, -1])
)",
    .rewrite = view_as_reshape,
};

extern const Rule kReshapeAsViews = {
    .name = "reshape-as-views",
    .ops = "Reshape",
    .summary = "Reshapes with Flatten, Squeeze and Unsqueeze, which need no shape and take more types.",
    .details = R"(
    Reshape(x[1, 1], [])          ->  Squeeze(x, [0, 1])
    Reshape(x[2, 3, 4], [6, 4, 1])  ->  Unsqueeze(Flatten<axis=2>(x), [2])
)",
    .rewrite = reshape_as_views,
};

extern const Rule kTransposeUnits = {
    .name = "transpose-units",
    .ops = "Transpose",
    .summary = "Squeezes and unsqueezes, where only axes of size 1 move.",
    .details = R"(
    Transpose(x[1, N])  ->  Unsqueeze(Squeeze(x, [0]), [1])
)",
    .rewrite = transpose_units,
};

}  // namespace onnxfit
