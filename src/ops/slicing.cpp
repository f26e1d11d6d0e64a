// Ops that cut tensors, or add margins to them.
#include <algorithm>
#include <limits>

#include "ops/registry.h"
#include "ops/support/positions.h"
#include "ops/support/ranges.h"

namespace onnxfit::inference {
namespace {

// Beyond every size, and still safe to add to one.
constexpr std::int64_t kFar = std::int64_t{1} << 61;

/// What Slice keeps of one axis.
struct Window {
  Dim first;
  Dim length;
  std::int64_t step = 1;
};

Window unknown_window() { return {Dim::unknown(), Dim::unknown()}; }

/// `bound + shift`, counted from the front and clamped to [0, size]. None if the sign of `bound` is not known.
std::optional<Dim> clamped(Dim bound, std::int64_t shift, const Dim& size) {
  if (bound.is_static()) bound = std::clamp(*bound.value(), -kFar, kFar);
  if (at_most(0, bound)) return smaller(bound + shift, size);
  if (!at_most(1, multiply(bound, -1))) return std::nullopt;
  if (bound.is_static() && *bound.value() <= -kLargestSize && !size.is_static()) return 0;
  return larger(add(size + shift, bound), 0);
}

Window window(const Dim& start, const Dim& end, std::int64_t step, const Dim& size) {
  require(step != 0, "it has a step of 0");
  step = std::clamp(step, -kFar, kFar);
  const std::int64_t shift = step < 0 ? 1 : 0;
  std::optional<Dim> from = clamped(start, shift, size);
  const std::optional<Dim> to = clamped(end, shift, size);
  if (!from || !to) return unknown_window();
  if (step > 0) return {*from, ceil_quotient(larger(subtract(*to, *from), 0), step), step};
  // Going backwards to the largest integer gives nothing by the standard, and everything on ONNX Runtime.
  if (end == kLargestSize || end == std::numeric_limits<std::int64_t>::max()) return unknown_window();
  if (*from != size) from = smaller(larger(*from, 1), size);
  return {subtract(*from, 1), ceil_quotient(larger(subtract(*from, *to), 0), -step), step};
}

/// One for each axis of the input.
std::vector<Window> slice_windows(const Operands& in) {
  const Shape& shape = *in[0].shape;
  const std::optional<Shape> starts = in.list("starts", 1);
  const std::optional<Shape> ends = in.list("ends", 2);
  std::optional<Ints> axes = in.static_list("axes", 3);
  if (!in.has_list("axes", 3) && starts) axes = progression(starts->size());
  std::vector<Window> windows;
  for (const Dim& size : shape) windows.push_back(axes ? Window{0, size} : unknown_window());
  if (!axes) return windows;

  const std::optional<Ints> steps = in.has(4) ? in.static_list("steps", 4) : Ints(axes->size(), 1);
  const bool known = starts && ends && steps;
  require(!known || (starts->size() == axes->size() && ends->size() == axes->size() && steps->size() == axes->size()),
          "its starts, ends, axes and steps differ in length");
  for (std::size_t i = 0; i < axes->size(); ++i) {
    const std::size_t axis = resolve_axis((*axes)[i], shape.size());
    windows[axis] = known ? window((*starts)[i], (*ends)[i], (*steps)[i], shape[axis]) : unknown_window();
  }
  return windows;
}

void describe_slice(const Operands& in, Results& out) {
  if (!in[0].shape) return;
  Shape shape;
  for (const Window& kept : slice_windows(in)) shape.push_back(kept.length);
  out[0].shape = std::move(shape);
}

std::optional<Picks> pick_slice(const Operands& in, const Wanted& wanted) {
  const std::vector<Window> windows = slice_windows(in);
  const Ints strides = strides_of(in.dims(0));
  std::vector<Ints> offsets;
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    const std::optional<std::int64_t> first = windows[axis].first.value();
    if (!first) return std::nullopt;
    offsets.push_back(progression(wanted.dims[axis], windows[axis].step, *first));
    for (std::int64_t& offset : offsets.back()) offset *= strides[axis];
  }
  return Picks{{0}, combine(offsets)};
}

/// The size of each output along the axis that is split.
Shape split_sizes(const Operands& in, const Dim& whole) {
  const auto count = std::max<std::int64_t>(in.node.outputs().size(), 1);
  std::optional<Shape> sizes = in.list("split", 1);
  if (in.has_list("split", 1) && !(sizes && sizes->empty())) {
    if (!sizes) return unknown_shape(count);
    require(sizes->size() == count, "it has ", count, " outputs for the sizes ", *sizes);
    Dim total = 0;
    for (Dim& size : *sizes) {
      size = as_size(size);
      total = total + size;
    }
    const bool checkable = whole.is_static() && static_dims(*sizes);
    require(!checkable || total == whole, "it cannot split ", whole, " into ", *sizes);
    return *sizes;
  }
  if (in.node.opset < 18) {
    require(whole.value().value_or(0) % count == 0, "it cannot split ", whole, " into ", count, " equal parts");
    return Shape(count, floor_quotient(whole, count));
  }
  Shape chunks(count, ceil_quotient(whole, count));
  chunks.back() = as_size(subtract(whole, chunks[0] * (count - 1)));
  return chunks;
}

void describe_split(const Operands& in, Results& out) {
  if (!in[0].shape) return;
  const std::size_t axis = resolve_axis(in.integer("axis", 0), in[0].shape->size());
  const Shape sizes = split_sizes(in, (*in[0].shape)[axis]);
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i].shape = in[0].shape;
    out[i].shape.set(axis, sizes[i]);
  }
}

std::optional<Picks> pick_split(const Operands& in, const Wanted& wanted) {
  const Ints dims = in.dims(0);
  const Ints strides = strides_of(dims);
  const std::size_t axis = resolve_axis(in.integer("axis", 0), dims.size());
  const std::optional<Ints> sizes = static_dims(split_sizes(in, dims[axis]));
  if (!sizes) return std::nullopt;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < wanted.output; ++i) first += (*sizes)[i];
  return Picks{{0}, combine({{first * strides[axis]}, strided(wanted.dims, strides)})};
}

/// What Pad adds before each axis, and then after each. None if the axes are not known.
std::optional<Shape> margins(const Operands& in) {
  const std::size_t rank = in[0].shape->size();
  const std::optional<Shape> pads = in.list(in.node.opset < 2 ? "paddings" : "pads", 1);
  const std::optional<Ints> axes = in.has(3) ? in.static_list("axes", 3) : progression(rank);
  if (!pads || !axes) return std::nullopt;
  require(pads->size() == 2 * axes->size(), "it has ", pads->size(), " pads for ", axes->size(), " axes");
  Shape all(2 * rank);
  for (std::size_t i = 0; i < axes->size(); ++i) {
    const std::size_t axis = resolve_axis((*axes)[i], rank);
    all[axis] = (*pads)[i];
    all[rank + axis] = (*pads)[axes->size() + i];
  }
  return all;
}

void describe_pad(const Operands& in, Results& out) {
  if (!in[0].shape) return;
  Shape shape = *in[0].shape;
  const std::optional<Shape> pads = margins(in);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = pads ? as_size(add(shape[axis], add((*pads)[axis], (*pads)[shape.size() + axis]))) : Dim::unknown();
  }
  out[0].shape = std::move(shape);
}

/// The index that padding reads in the place of one that may be out of range, or -1 for the padding value.
std::int64_t padded_index(std::int64_t index, std::int64_t size, std::string_view mode) {
  if (index >= 0 && index < size) return index;
  if (mode == "constant") return -1;
  require(size > 0, "it has nothing to pad with");
  if (mode == "edge" || size == 1) return std::clamp<std::int64_t>(index, 0, size - 1);
  const std::int64_t period = mode == "wrap" ? size : 2 * (size - 1);
  const std::int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase;
}

std::optional<Picks> pick_pad(const Operands& in, const Wanted& wanted) {
  const std::optional<Shape> symbolic = margins(in);
  const std::optional<Ints> pads = symbolic ? static_dims(*symbolic) : std::nullopt;
  const std::string_view mode = in.text("mode", "constant");
  if (!pads || in.real("value", 0) != 0 || (in.has(2) && in.length(2) != 1)) return std::nullopt;
  // The standard does not say whether cropping comes before reflecting.
  const std::int64_t least = mode == "constant" ? -kLargestSize : 0;
  if (std::ranges::any_of(*pads, [&](std::int64_t pad) { return pad < least; })) return std::nullopt;
  const Ints dims = in.dims(0);
  const Ints strides = strides_of(dims);
  std::vector<Ints> offsets;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    offsets.push_back(progression(wanted.dims[axis], 1, -(*pads)[axis]));
    for (std::int64_t& offset : offsets.back()) offset = padded_index(offset, dims[axis], mode) * strides[axis];
  }
  Picks picks{{0}, combine(offsets)};
  if (in.has(2)) {
    picks.sources.push_back(2);
    std::ranges::replace(picks.positions, Picks::kZero, in.length(0).value());
  }
  return picks;
}

std::optional<Picks> pick_triangle(const Operands& in, const Wanted& wanted) {
  const std::optional<std::int64_t> diagonal = in.has(1) ? in.element(1).value_or(Dim::unknown()).value() : 0;
  if (!diagonal || wanted.dims.size() < 2) return std::nullopt;
  const bool upper = in.integer("upper", 1) != 0;
  const std::int64_t rows = wanted.dims[wanted.dims.size() - 2];
  const std::int64_t columns = wanted.dims.back();
  Picks picks{{0}, progression(in.length(0).value())};
  for (std::int64_t& position : picks.positions) {
    const std::int64_t above = position % columns - position / columns % rows;
    if (upper ? above < *diagonal : above > *diagonal) position = Picks::kZero;
  }
  return picks;
}

Range of_pad(const Operands& in, DataType type) {
  if (in.text("mode", "constant") != "constant") return in.range(0);
  const double value = in.real("value", 0);
  if (std::isnan(value)) return in.range(0);
  return hull(in.range(0), in.has(2) ? in.range(2) : stored({value, value}, type));
}

}  // namespace

void define_slicing(Registry& ops) {
  ops.define("Slice", {.moved = {0},
                       .sizes = {1, 2, 3, 4},
                       .describe = describe_slice,
                       .pick = pick_slice,
                       .range = of_moved,
                       .work = work_of_results});
  ops.define("Split", {.moved = {0}, .sizes = {1}, .describe = describe_split, .pick = pick_split, .range = of_moved});
  ops.define("Pad", {.moved = {0, 2}, .sizes = {1}, .describe = describe_pad, .pick = pick_pad, .range = of_pad});
  ops.define("CenterCropPad", {.moved = {0}, .sizes = {1}, .describe = describe_same_rank});
  ops.define("Trilu",
             {.moved = {0}, .describe = same_shape, .pick = pick_triangle, .range = [](const Operands& in, DataType) {
                return hull(in.range(0), {0, 0});
              }});
}

}  // namespace onnxfit::inference
