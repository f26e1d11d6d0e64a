// The builder's sizes and data movement.
#include <algorithm>

#include "opset/schema.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Shape part(const Shape& shape, std::size_t begin, std::size_t end) {
  return {shape.begin() + begin, shape.begin() + end};
}

/// The elements of a list of sizes, if each is known at least as a symbol.
std::optional<Shape> symbolic(Val sizes) {
  if (!sizes.is_constant()) return sizes.facts().elements;
  const Ints numbers = sizes.ints();
  return Shape(numbers.begin(), numbers.end());
}

/// The axes of `longer` whose removal gives `shorter`, if they all have size 1.
std::optional<Ints> extra_unit_axes(const Shape& longer, const Shape& shorter) {
  Ints axes;
  std::size_t matched = 0;
  for (std::size_t axis = 0; axis < longer.size(); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

/// A constant shape for Reshape, if each size is either a positive number or that of the same axis before.
std::optional<Ints> by_copying(const Shape& sizes, const Shape& before) {
  Ints numbers;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    numbers.push_back(sizes[axis].value().value_or(0));
    if (numbers.back() == 0 && (axis >= before.size() || before[axis] != sizes[axis])) return std::nullopt;
  }
  return numbers;
}

/// Old backends mishandle negative axes, so they are resolved wherever the rank is known.
std::int64_t resolved(Val x, std::int64_t axis) { return x.facts().shape ? x.axis(axis) : axis; }

Ints sorted_axes(Val x, Ints axes) {
  for (std::int64_t& axis : axes) axis = resolved(x, axis);
  std::ranges::sort(axes);
  return axes;
}

}  // namespace

Val Builder::dim(Val x, std::int64_t axis) {
  if (const auto size = x.dim(axis).value()) return scalar(*size, DataType::Int64);
  return gather(op("Shape", {x}), x.axis(axis), 0);
}

Val Builder::dims(Val x, int begin, std::optional<int> end) {
  if (begin == 0 && !end) return op("Shape", {x});
  const int stop = end.value_or(x.rank());
  if (begin < 0 || begin > stop || stop > x.rank()) decline(cat("an input lacks the axes from ", begin, " to ", stop));
  if (const auto sizes = static_dims(part(x.shape(), begin, stop))) return ints(*sizes);
  return slice(op("Shape", {x}), 0, begin, stop);
}

Val Builder::count(Val x, int begin, std::optional<int> end) {
  Val fixed = scalar(1, DataType::Int64);
  Val dynamic = fixed;
  for (int axis = begin; axis < end.value_or(x.rank()); ++axis) {
    Val& factor = x.dim(axis).is_static() ? fixed : dynamic;
    factor = factor * dim(x, axis);
  }
  return dynamic * fixed;
}

Val Builder::list(const Sizes& sizes) {
  Vals parts;
  for (const Operand& size : sizes) {
    Val part = cast(size.as(*this, DataType::Int64), DataType::Int64);
    if (part.rank() == 0) part = unsqueeze(part, {0});
    if (part.dim(0) == 0) continue;
    if (!parts.empty() && parts.back().is_constant() && part.is_constant()) {
      parts.back() = concat({parts.back(), part}, 0);
    } else {
      parts.push_back(part);
    }
  }
  return parts.empty() ? ints({}) : concat(parts, 0);
}

Val Builder::reshape_by_facts(Val x, const Shape& sizes) {
  const InternedShape& from = x.facts().shape;
  if (from == sizes) return x;
  if (from && sizes.empty() && extra_unit_axes(*from, sizes)) return squeeze(x, axes_from(0, x.rank()));

  Ints numbers;
  for (const Dim& size : sizes) numbers.push_back(size.value().value_or(-1));
  if (std::ranges::count(numbers, 0) == 0 && std::ranges::count(numbers, -1) <= 1)
    return op("Reshape", {x, ints(numbers)});
  if (!from) return {};
  if (const auto axes = extra_unit_axes(*from, sizes)) return squeeze(x, *axes);
  if (const auto axes = extra_unit_axes(sizes, *from)) return unsqueeze(x, *axes);
  if (const auto copying = by_copying(sizes, *from)) return op("Reshape", {x, ints(*copying)});
  for (int axis = 1; sizes.size() == 2 && axis < x.rank(); ++axis) {
    if (sizes == Shape{product(part(*from, 0, axis)), product(part(*from, axis, x.rank()))}) {
      return op("Flatten", {x}, {{"axis", axis}});
    }
  }
  return {};
}

Val Builder::reshape(Val x, const Sizes& sizes) {
  const Val shape = list(sizes);
  if (const std::optional<Shape> known = symbolic(shape)) {
    if (const Val simple = reshape_by_facts(x, *known)) return simple;
  }
  return op("Reshape", {x, shape}, {{"allowzero", 1}});
}

Val Builder::merge(Val x, int begin, int end) {
  return end - begin == 1 ? x : reshape(x, {dims(x, 0, begin), count(x, begin, end), dims(x, end, x.rank())});
}

Val Builder::unsqueeze(Val x, const Ints& axes) {
  if (axes.empty()) return x;
  Ints sorted = axes;
  for (std::int64_t& axis : sorted) {
    if (axis < 0 && x.facts().shape) axis += x.rank() + std::ssize(axes);
  }
  std::ranges::sort(sorted);
  return op("Unsqueeze", {x, ints(sorted)});
}

Val Builder::squeeze(Val x, const Ints& axes) {
  if (axes.empty()) return x;
  const Ints sorted = sorted_axes(x, axes);
  if (const Node* earlier = x.produced_by("Unsqueeze")) {
    if (sorted_axes(x, parameter_ints(*earlier, "axes").value_or(Ints{})) == sorted) return val(earlier->input(0));
  }
  return op("Squeeze", {x, ints(sorted)});
}

Val Builder::place(Val x, int axis, int rank) {
  Ints axes = axes_from(0, axis);
  std::ranges::copy(axes_from(axis + x.rank(), rank), std::back_inserter(axes));
  return unsqueeze(x, axes);
}

Val Builder::transpose(Val x, const Ints& order) {
  return order == axes_from(0, std::ssize(order)) ? x : op("Transpose", {x}, {{"perm", order}});
}

Val Builder::move_axis(Val x, std::int64_t from, std::int64_t to) {
  Ints order = axes_from(0, x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Val Builder::expand(Val x, const Sizes& sizes) {
  const Val expanded = op("Expand", {x, list(sizes)});
  return x.facts().shape && expanded.facts().shape == x.facts().shape ? x : expanded;
}

Val Builder::concat(const Vals& parts, std::int64_t axis) {
  Vals filled = parts;
  std::erase_if(filled, [&](Val part) { return part.facts().shape && part.dim(axis) == 0; });
  if (filled.size() <= 1) return filled.empty() ? parts.at(0) : filled[0];
  return op("Concat", filled, {{"axis", resolved(filled[0], axis)}});
}

Val Builder::slice(Val x, std::int64_t axis, const Operand& start, const Operand& end, std::int64_t step) {
  const Val first = list({start});
  const Val last = list({end});
  if (step == 1 && first.is(0) && last.is_constant()) {
    const std::int64_t size = x.facts().shape ? x.dim(axis).value().value_or(kEnd) : kEnd;
    if (last.number() >= static_cast<double>(size)) return x;
  }
  return op("Slice", {x, first, last, ints({resolved(x, axis)}), step == 1 ? Val() : ints({step})});
}

Val Builder::gather(Val x, const Operand& indices, std::int64_t axis) {
  return op("Gather", {x, indices.as(*this, DataType::Int64)}, {{"axis", resolved(x, axis)}});
}

}  // namespace onnxfit
