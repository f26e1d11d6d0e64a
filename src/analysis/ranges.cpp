#include "analysis/ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace onnxfit::analysis {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLargestExact = 0x1p53;
constexpr Range kNonNegative = {0, kInfinity};

Range negated(const Range& x) { return {-x.max, -x.min}; }
Range least(const Range& a, const Range& b) { return {std::min(a.min, b.min), std::min(a.max, b.max)}; }
Range greatest(const Range& a, const Range& b) { return {std::max(a.min, b.min), std::max(a.max, b.max)}; }
Range magnitude(const Range& x) { return {std::max({x.min, -x.max, 0.0}), std::max(-x.min, x.max)}; }
Range through(const Range& x, double (*rising)(double)) { return {rising(x.min), rising(x.max)}; }

Range sum(const Range& a, const Range& b) {
  const Range total = {a.min + b.min, a.max + b.max};
  return std::isnan(total.min) || std::isnan(total.max) ? Range{} : total;
}

/// For a product or a quotient, whose extremes are at the corners. Where one is NaN, the values beside it tend to 0.
Range corners(const Range& a, const Range& b, const auto& function) {
  Range result = {kInfinity, -kInfinity};
  for (const double value :
       {function(a.min, b.min), function(a.min, b.max), function(a.max, b.min), function(a.max, b.max)}) {
    result = hull(result, std::isnan(value) ? Range{0, 0} : Range{value, value});
  }
  return result;
}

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

/// Bounds on a result of this type, from those that exact arithmetic gives.
Range stored(const Range& exact, DataType type, bool is_size = false) {
  if (is_float(type)) return {rounded_down(exact.min, type), -rounded_down(-exact.max, type) + 0.0};
  if (!is_integer(type)) return {};
  const Range precise = integer_range(type).intersect({-kLargestExact, kLargestExact});
  if (exact.within(precise)) return exact;
  // Past 2^53 the bounds have been rounded themselves.
  const Range widened = {exact.min - std::floor(std::abs(exact.min) * 0x1p-48),
                         exact.max + std::floor(std::abs(exact.max) * 0x1p-48)};
  if (widened.within(integer_range(type))) return widened;
  const bool wraps = !is_size || exact.min < 0 || (type != DataType::Int32 && type != DataType::Int64);
  return wraps || exact.min > precise.max ? Range{} : Range{exact.min, kInfinity};
}

template <Range (*Combine)(const Range&, const Range&)>
Range of_all_inputs(const Operands& in, DataType) {
  Range result = in.range(0);
  for (std::size_t i = 1; i < in.count(); ++i) result = Combine(result, in.range(i));
  return result;
}

Range of_quotient(const Operands& in, DataType type) {
  Range divisor = in.range(1);
  if (is_integer(type) && divisor.min == 0) divisor = greatest(divisor, {1, 1});
  if (divisor.min <= 0 && divisor.max >= 0) return {};
  const Range exact = corners(in.range(0), divisor, std::divides{});
  return stored(is_integer(type) ? through(exact, std::trunc) : exact, type);
}

Range of_remainder(const Operands& in, DataType type) {
  const double most = std::max(magnitude(in.range(1)).max - (is_integer(type) ? 1 : 0), 0.0);
  const Range sign_giver = in.range(in.integer("fmod", 0) != 0 ? 0 : 1);
  return {sign_giver.min >= 0 ? 0 : -most, sign_giver.max <= 0 ? 0 : most};
}

Range of_clip(const Operands& in, DataType type) {
  const auto limit = [&](std::size_t index, std::string_view attribute, double fallback) {
    if (in.has(index)) return in.range(index);
    const double value = in.real(attribute, fallback);
    return std::isnan(value) || !is_float(type) ? Range{fallback, fallback} : stored({value, value}, type);
  };
  const Range finite = is_plain(type) ? finite_range(type) : Range{};
  const Range clipped = least(greatest(in.range(0), limit(1, "min", -kInfinity)), limit(2, "max", kInfinity));
  // An omitted limit is the largest finite number, which some backends apply to an infinity and some do not.
  return {std::min(clipped.min, finite.max), std::max(clipped.max, finite.min)};
}

/// Constants are not taken for sizes: among them are hashes, and the largest int64 as the end of a slice.
bool holds_sizes(const Operands& in) {
  const auto huge = [](const Dim& element) { return element.value() > kLargestSize; };
  return in.computes_size() && !in[0].constant && !(in[0].elements && std::ranges::any_of(*in[0].elements, huge));
}

Range of_cast(const Operands& in, DataType type) {
  if (!is_plain(in[0].type)) return {};
  if (holds_every(type, in[0].type)) return in.range(0);
  if (!is_float(in[0].type) || !is_integer(type)) return stored(in.range(0), type, holds_sizes(in));
  return stored(through(in.range(0), std::trunc), type, in.computes_size());
}

/// Of a sum of any of the input's elements.
Range of_partial_sum(const Operands& in, DataType type) {
  const double terms = is_integer(type) ? in.length(0).value_or(kLargestSize) : kInfinity;
  return stored(corners(in.range(0), {0, terms}, std::multiplies{}), type, in.computes_size());
}

Range of_product(const Operands& in, DataType type) {
  return in.range(0).min >= 0 ? stored(kNonNegative, type, holds_sizes(in)) : Range{};
}

/// Of nothing, the maximum is the lowest number and the minimum the highest.
Range of_extreme(const Operands& in, DataType) {
  if (in[0].shape && at_most(1, product(*in[0].shape))) return in.range(0);
  return in.node.op == "ReduceMax" ? Range{.max = in.range(0).max} : Range{.min = in.range(0).min};
}

Range indices_below(const Dim& size) { return {0, std::max<double>(size.value().value_or(kLargestSize), 1) - 1}; }

Range indices_along(const Operands& in, std::int64_t default_axis) {
  if (!in[0].shape) return {0, kLargestSize};
  return indices_below((*in[0].shape)[resolve_axis(in.integer("axis", default_axis), in[0].shape->size())]);
}

Range of_nonzero(const Operands& in, DataType) {
  Range result = {0, 0};
  for (const Dim& size : in[0].shape.value_or(unknown_shape(1))) result = hull(result, indices_below(size));
  return result;
}

Range of_progression(const Operands& in, DataType type) {
  const Range start = in.range(0);
  const Range limit = is_integer(type) ? in.range(1) : Range{};
  if (in.range(2).min >= 0) return {start.min, std::max(start.min, limit.max - 1)};
  return in.range(2).max <= 0 ? Range{std::min(start.max, limit.min + 1), start.max} : hull(start, limit);
}

Range of_pad(const Operands& in, DataType type) {
  if (in.text("mode", "constant") != "constant") return in.range(0);
  const double value = in.real("value", 0);
  if (std::isnan(value)) return in.range(0);
  return hull(in.range(0), in.has(2) ? in.range(2) : stored({value, value}, type));
}

Range of_scatter(const Operands& in, DataType) {
  const std::string_view reduction = in.text("reduction", "none");
  return reduction == "add" || reduction == "mul" ? Range{} : hull(in.range(0), in.range(2));
}

using RangeRule = Range (*)(const Operands&, DataType);

const OpTable<RangeRule>& range_rules() {
  using In = const Operands&;
  static const OpTable<RangeRule> table = {
      {"Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Slice Split Gather GatherElements GatherND Compress "
       "DepthToSpace SpaceToDepth ReverseSequence",
       [](In in, DataType) { return in.range(0); }},
      {"Concat", of_all_inputs<hull>},
      {"Min", of_all_inputs<least>},
      {"Max", of_all_inputs<greatest>},
      {"Where", [](In in, DataType) { return hull(in.range(1), in.range(2)); }},
      {"OneHot", [](In in, DataType) { return in.has(3) ? Range{} : in.range(2); }},
      {"Trilu", [](In in, DataType) { return hull(in.range(0), {0, 0}); }},
      {"Pad", of_pad},
      {"Scatter ScatterElements ScatterND", of_scatter},
      {"Add", [](In in, DataType type) { return stored(sum(in.range(0), in.range(1)), type, in.computes_size()); }},
      {"Sub",
       [](In in, DataType type) { return stored(sum(in.range(0), negated(in.range(1))), type, in.computes_size()); }},
      {"Mul",
       [](In in, DataType type) {
         return stored(corners(in.range(0), in.range(1), std::multiplies{}), type, in.computes_size());
       }},
      {"Div", of_quotient},
      {"Mod", of_remainder},
      {"Neg", [](In in, DataType type) { return stored(negated(in.range(0)), type); }},
      {"Abs", [](In in, DataType type) { return stored(magnitude(in.range(0)), type); }},
      {"Relu", [](In in, DataType) { return greatest(in.range(0), {0, 0}); }},
      {"Clip", of_clip},
      {"Floor", [](In in, DataType) { return through(in.range(0), std::floor); }},
      {"Ceil", [](In in, DataType) { return through(in.range(0), std::ceil); }},
      {"Round", [](In in, DataType) { return through(in.range(0), std::nearbyint); }},
      {"Cast CastLike", of_cast},
      {"Sign", [](In in, DataType) { return Range{in.range(0).min < 0 ? -1.0 : 0, in.range(0).max > 0 ? 1.0 : 0}; }},
      {"Sigmoid HardSigmoid Softmax Hardmax Bernoulli", [](In, DataType) { return Range{0, 1}; }},
      {"Tanh Sin Cos Erf Softsign", [](In, DataType) { return Range{-1, 1}; }},
      {"Exp Sqrt Softplus ReduceL1 ReduceL2 ReduceSumSquare",
       [](In, DataType type) { return stored(kNonNegative, type); }},
      {"ReduceSum ReduceMean CumSum", of_partial_sum},
      {"ReduceProd", of_product},
      {"ReduceMax ReduceMin", of_extreme},
      {"ArgMax ArgMin", [](In in, DataType) { return indices_along(in, 0); }},
      {"NonZero", of_nonzero},
      {"NonMaxSuppression", [](In, DataType) { return Range{0, kLargestSize}; }},
      {"Range", of_progression},
  };
  return table;
}

}  // namespace

void bound_ranges(const Operands& in, Results& out) {
  if (const RangeRule* rule = range_rules().find(in.node)) {
    const Range range = (*rule)(in, out[0].type);
    for (Facts& result : out) result.range = range;
  } else if (in.node.is("TopK") && out.size() == 2) {
    out[0].range = in.range(0);
    out[1].range = indices_along(in, -1);
  }
}

}  // namespace onnxfit::analysis
