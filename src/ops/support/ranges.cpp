#include "ops/support/ranges.h"

#include <algorithm>
#include <cmath>

namespace onnxfit::inference {
namespace {

/// A number that is no more than `bound` as the float type rounds it, in whatever precision a backend computes.
double rounded_down(double bound, DataType type) {
  if (std::isinf(bound) || (bound == std::floor(bound) && Range{bound, bound}.within(integer_range(type))))
    return bound;
  const double slack = 4 / integer_range(type).max;
  const double tiny = type == DataType::Float16 ? 0x1p-14 : 0x1p-126;  // Less may be flushed to zero.
  if (std::abs(bound) < tiny) return bound < 0 ? -tiny : 0;
  const double lowered = bound - std::abs(bound) * slack;
  return lowered < finite_range(type).min ? -kInfinity : std::min(lowered, finite_range(type).max);
}

}  // namespace

Range negated(const Range& x) { return {-x.max, -x.min}; }
Range least(const Range& a, const Range& b) { return {std::min(a.min, b.min), std::min(a.max, b.max)}; }
Range greatest(const Range& a, const Range& b) { return {std::max(a.min, b.min), std::max(a.max, b.max)}; }
Range magnitude(const Range& x) { return {std::max({x.min, -x.max, 0.0}), std::max(-x.min, x.max)}; }
Range through(const Range& x, double (*rising)(double)) { return {rising(x.min), rising(x.max)}; }

Range sum(const Range& a, const Range& b) {
  const Range total = {a.min + b.min, a.max + b.max};
  return std::isnan(total.min) || std::isnan(total.max) ? Range{} : total;
}

Range corners(const Range& a, const Range& b, double (*function)(double, double)) {
  Range result = {kInfinity, -kInfinity};
  for (const double value :
       {function(a.min, b.min), function(a.min, b.max), function(a.max, b.min), function(a.max, b.max)}) {
    result = hull(result, std::isnan(value) ? Range{0, 0} : Range{value, value});
  }
  return result;
}

Range stored(const Range& exact, DataType type, bool is_size) {
  if (is_float(type)) return {rounded_down(exact.min, type), -rounded_down(-exact.max, type) + 0.0};
  if (!is_integer(type)) return {};
  constexpr double kLargestExact = 0x1p53;
  const Range precise = integer_range(type).intersect({-kLargestExact, kLargestExact});
  if (exact.within(precise)) return exact;
  // Past 2^53 the bounds have been rounded themselves.
  const Range widened = {exact.min - std::floor(std::abs(exact.min) * 0x1p-48),
                         exact.max + std::floor(std::abs(exact.max) * 0x1p-48)};
  if (widened.within(integer_range(type))) return widened;
  const bool wraps = !is_size || exact.min < 0 || (type != DataType::Int32 && type != DataType::Int64);
  return wraps || exact.min > precise.max ? Range{} : Range{exact.min, kInfinity};
}

bool holds_sizes(const Operands& in) {
  const auto huge = [](const Dim& element) { return element.value() > kLargestSize; };
  return in.computes_size() && !in[0].constant && !(in[0].elements && std::ranges::any_of(*in[0].elements, huge));
}

Range indices_below(const Dim& size) { return {0, std::max<double>(size.value().value_or(kLargestSize), 1) - 1}; }

Range indices_along(const Operands& in, std::int64_t default_axis) {
  if (!in[0].shape) return {0, kLargestSize};
  return indices_below((*in[0].shape)[resolve_axis(in.integer("axis", default_axis), in[0].shape->size())]);
}

Range product(const Range& a, const Range& b) {
  return corners(a, b, [](double x, double y) { return x * y; });
}

Range not_negative(const Operands&, DataType type) { return stored({0, kInfinity}, type); }

Range of_moved(const Operands& in, DataType) {
  std::optional<Range> result;
  for (std::size_t i = 0; i < in.count(); ++i) {
    if (moves_input(in.node, i)) result = result ? hull(*result, in.range(i)) : in.range(i);
  }
  return result.value_or(Range{});
}

}  // namespace onnxfit::inference
