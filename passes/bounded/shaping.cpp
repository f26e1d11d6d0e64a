// Ops that measure, rearrange or repeat bounded tensors, or make a tensor whose size is a count.
#include <algorithm>

#include "passes/bounded/carry.h"
#include "passes/indexing/positions.h"

namespace onnxfit::bounded {
namespace {

Val product_of(Builder& b, const Extents& extents, bool counts) {
  Val all = b.scalar(1, DataType::Int64);
  for (const Extent& extent : extents) all = all * (counts ? extent.count() : extent.size);
  return all;
}

Extents requested(Padder& pad, Val sizes) {
  Extents extents;
  for (std::int64_t i = 0; i < sizes.size(0); ++i) extents.push_back(pad.extent_of(pad.size_at(sizes, i)));
  return extents;
}

Tensors measure(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const Extents extents = pad.extents(in[0]);
  if (node.is("Size")) return {product_of(b, extents, true)};
  const std::int64_t rank = std::ssize(extents);
  const auto place = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  Sizes counts;
  for (const std::int64_t axis : axes_from(place(node.integer("start", 0)), place(node.integer("end", rank))))
    counts.emplace_back(extents[axis].count());
  return {b.list(counts)};
}

Tensors transposed(Builder& b, Padder&, const Match& node, Tensors in) {
  Ints backwards = axes_from(0, in[0].data.rank());
  std::ranges::reverse(backwards);
  std::vector<const Rows*> rows;
  for (const std::int64_t axis : node.ints("perm", backwards)) rows.push_back(in[0].at(axis));
  return once_more(b, node, in, rows);
}

Tensors unsqueezed(Builder& b, Padder&, const Match&, Tensors in) {
  Ints axes = in[1].data.ints("its axes");
  const Val result = b.unsqueeze(in[0].data, axes);
  for (std::int64_t& axis : axes) axis = result.axis(axis);
  std::vector<const Rows*> rows;
  for (int axis = 0, old = 0; axis < result.rank(); ++axis)
    rows.push_back(std::ranges::count(axes, axis) > 0 ? nullptr : in[0].at(old++));
  return {{result, rows}};
}

Tensors squeezed(Builder& b, Padder& pad, const Match&, Tensors in) {
  Padded& x = in[0];
  Ints axes = in[1].data ? in[1].data.ints("its axes") : Ints{};
  if (axes.empty()) decline("it names no axes, so that its rank depends on the data");
  for (std::int64_t& axis : axes) axis = x.data.axis(axis);
  std::vector<const Rows*> rows;
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      rows.push_back(x.at(axis));
    } else if (x.at(axis)) {
      x = pad.pack(x, axis);
      x.data = resize(b, x.data, axis, b.scalar(1, DataType::Int64));
    }
  }
  return {{b.squeeze(x.data, axes), rows}};
}

/// Whether each bounded axis stays one, with as many elements before it. If so, `to` gets the rows of `from`.
bool keeps_rows(const Extents& from, Extents& to) {
  const auto outline = [](const Extents& extents) {
    Shape parts = {1};
    for (const Extent& extent : extents) {
      if (extent.rows) parts.insert(parts.end(), {extent.rows->number, 1});
      if (!extent.rows) parts.back() = parts.back() * as_dim(extent.size);
    }
    parts.pop_back();  // What follows the last has to agree in a valid Reshape.
    return parts;
  };
  if (outline(from) != outline(to)) return false;
  auto next = from.begin();
  for (Extent& extent : to) {
    if (!extent.rows) continue;
    next = std::ranges::find_if(next, from.end(), &Extent::rows);
    extent = *next++;
  }
  return true;
}

/// Whether the real elements come first if the rows are packed.
bool is_contiguous(const Extents& extents) {
  const auto first = std::ranges::find_if(extents, [](const Extent& each) { return each.rows || !each.size.is(1); });
  return first == extents.end() || std::ranges::none_of(first + 1, extents.end(), &Extent::rows);
}

Padded reshape_to(Builder& b, Padder& pad, const Padded& x, Extents to) {
  if (keeps_rows(pad.extents(x), to)) return {b.reshape(x.data, sizes_of(to)), to};
  const Val flat = flatten(b, pad, x).data;
  for (Extent& extent : to) extent = pad.front(extent);
  if (is_contiguous(to)) return {b.reshape(resize(b, flat, 0, product_of(b, to, false)), sizes_of(to)), to};
  Val place = b.scalar(0, DataType::Int64);
  for (int axis = 0; axis < std::ssize(to); ++axis)
    place = place * to[axis].count() + b.place(places(b, to[axis].size), axis, static_cast<int>(to.size()));
  return {take(b, flat, clamp(b, place, b.dim(flat, 0)), 0), to};
}

/// The axis that holds the elements of `from` which `others` leave over.
Extent remainder(Builder& b, Padder& pad, Extents from, Extents others) {
  std::erase_if(others, [&](const Extent& other) {
    const auto same =
        std::ranges::find(from, as_dim(other.count()), [](const Extent& each) { return as_dim(each.count()); });
    if (same == from.end()) return false;
    from.erase(same);
    return true;
  });
  const Val size = product_of(b, from, true) / at_least(b, product_of(b, others, true), 1);
  std::erase_if(others, [](const Extent& other) { return other.rows != nullptr; });
  return pad.extent_of(size, product_of(b, from, false) / at_least(b, product_of(b, others, false), 1));
}

Tensors reshaped(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const Extents from = pad.extents(in[0]);
  const bool zero_copies = node.integer("allowzero") == 0;
  Vals request;
  for (std::int64_t i = 0; i < in[1].data.size(0); ++i) request.push_back(pad.size_at(in[1].data, i));
  const auto is_open = [](Val size) { return !size.is_constant() || size.number() <= 0; };
  const bool is_lone = std::ranges::count_if(request, is_open) == 1;
  const bool has_rest = std::ranges::any_of(request, [](Val size) { return size.is(-1); });

  Extents to;
  std::optional<std::size_t> rest;
  for (std::size_t axis = 0; axis < request.size(); ++axis) {
    const Val size = request[axis];
    const bool is_same = axis < from.size() && as_dim(size) == as_dim(from[axis].count());
    if (is_same || (size.is(0) && zero_copies)) {
      if (axis >= from.size()) decline("it copies the size of an axis that its input lacks");
      to.push_back(from[axis]);
    } else if (size.is(-1) || (is_lone && !size.is_constant())) {
      rest = axis;
    } else {
      const std::int64_t least = as_dim(size).lower_bound().value_or(-1);
      if (least < 0 && size.range().min < 0 && !has_rest) decline("it is not known whether one of its sizes is -1");
      if (least < 1 && size.range().min < 1 && zero_copies) b.assume(no_empty_axis().code, no_empty_axis().message);
      to.push_back(pad.extent_of(size));
    }
  }
  if (rest) to.insert(to.begin() + static_cast<std::ptrdiff_t>(*rest), remainder(b, pad, from, to));
  return {reshape_to(b, pad, in[0], to)};
}

Tensors flattened(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const Extents from = pad.extents(in[0]);
  const std::int64_t axis = node.integer("axis");
  const auto middle = from.begin() + (axis == std::ssize(from) ? axis : in[0].data.axis(axis));
  return {reshape_to(b, pad, in[0],
                     {remainder(b, pad, {from.begin(), middle}, {}), remainder(b, pad, {middle, from.end()}, {})})};
}

Padded expand_to(Builder& b, Padder& pad, const Padded& x, const Extents& to) {
  Tensors both = {x, {b.expand(b.scalar(0, DataType::Float), sizes_of(to)), to}};
  const std::vector<const Rows*> rows = pad.broadcast(both);
  return {b.expand(both[0].data, sizes_of(pad.extents(both[1]))), rows};
}

Tensors expanded(Builder& b, Padder& pad, const Match&, Tensors in) {
  return {expand_to(b, pad, in[0], requested(pad, in[1].data))};
}

Tensors tiled(Builder& b, Padder& pad, const Match&, Tensors in) {
  constexpr double kMostCopies = 64;
  Padded& x = in[0];
  const Extents repeats = requested(pad, in[1].data);
  Sizes times;
  for (int axis = 0; axis < std::ssize(repeats); ++axis) {
    const auto& [size, rows] = repeats[axis];
    times.emplace_back(size);
    if (rows && (x.at(axis) || x.data.dim(axis) != 1)) decline("how often it repeats an axis depends on the data");
    if (rows) x.set(axis, rows);
    if (rows || !x.at(axis) || size.is(1)) continue;
    const double copies = size.number("its repeats");
    if (copies < 1 || copies > kMostCopies) decline(cat("it repeats a bounded axis ", copies, " times"));
    x.set(axis, pad.joined(Extents(static_cast<std::size_t>(copies), pad.extent(x, axis))));
  }
  return {{b.op("Tile", {x.data, b.list(times)}), x.rows}};
}

Tensors constant_of_shape(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const Extents to = requested(pad, in[0].data);
  return {{b.again(node, {b.list(sizes_of(to))})[0], to}};
}

Tensors progression(Builder& b, Padder& pad, const Match&, Tensors in) {
  const Val start = in[0].data;
  if (!is_integer(start.type())) decline("it counts in floats");
  const auto step = static_cast<std::int64_t>(in[2].data.number("its step"));
  if (step == 0) decline("it has a step of 0");
  const Val span = step > 0 ? pad.size_at(in[1].data, 0) - pad.size_at(start, 0)
                            : pad.size_at(start, 0) - pad.size_at(in[1].data, 0);
  const Extent to = pad.front(pad.extent_of((at_least(b, span, 0) + (std::abs(step) - 1)) / std::abs(step)));
  return {{b.reshape(start, {}) + b.cast(places(b, to.size), start.type()) * step, {to.rows}}};
}

Tensors concatenated(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const int along = in[0].data.axis(node.integer("axis"));
  const auto is_void = [&](const Padded& x) { return !x.data || x.data.dim(along) == 0; };
  if (std::ranges::all_of(in, is_void)) return {in[0]};
  std::erase_if(in, is_void);
  if (in.size() == 1) return in;
  std::vector<const Rows*> rows;
  for (int axis = 0; axis < in[0].data.rank(); ++axis) {
    std::vector<Side> sides;
    Extents parts;
    for (Padded& x : in) {
      sides.push_back({&x, axis});
      parts.push_back(pad.extent(x, axis));
    }
    const bool is_bounded = std::ranges::any_of(parts, &Extent::rows);
    rows.push_back(!is_bounded ? nullptr : axis == along ? pad.joined(parts) : pad.align(sides, Fit::Equal));
  }
  return once_more(b, node, in, rows);
}

}  // namespace

Padded flatten(Builder& b, Padder& pad, Padded x) {
  if (x.data.rank() == 1) return pad.pack(x, 0);
  for (const std::int64_t axis : x.bounded_axes()) x = pad.pack(x, static_cast<int>(axis));
  const Extents from = pad.extents(x);
  const Val flat = b.reshape(x.data, {product_of(b, from, false)});
  if (!x.is_bounded()) return flat;
  if (is_contiguous(from)) return {flat, {pad.leading(product_of(b, from, true), b.dim(flat, 0))}};
  const Val bits = b.expand(b.cast(realness(b, x), DataType::Int32), sizes_of(from));
  return pad.pack({flat, {pad.masked(b.merge(bits, 0, bits.rank()) > 0)}}, 0, true);
}

const Carry* carry_shaping(Op op) {
  static constexpr auto kCarries = std::to_array<std::pair<OpSet, Carry>>({
      {"Shape Size", measure},
      {"Transpose", transposed},
      {"Unsqueeze", unsqueezed},
      {"Squeeze", squeezed},
      {"Reshape", reshaped},
      {"Flatten", flattened},
      {"Expand", expanded},
      {"Tile", tiled},
      {"ConstantOfShape", constant_of_shape},
      {"Range", progression},
      {"Concat", concatenated},
  });
  return find_row(kCarries, op);
}

}  // namespace onnxfit::bounded
