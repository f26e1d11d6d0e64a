// Ops that combine the elements along axes.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "ops/support/numbers.h"
#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

bool finds_index(const Operands& in) { return in.node.is("ArgMax ArgMin"); }

/// For each axis, whether it is reduced. None if that is not known.
std::optional<std::vector<bool>> reduced_axes(const Operands& in) {
  const std::size_t rank = in[0].shape->size();
  if (finds_index(in)) return axis_flags({in.integer("axis", 0)}, rank);
  const std::optional<Ints> axes = in.has_list("axes", 1) ? in.static_list("axes", 1) : Ints{};
  if (!axes) return std::nullopt;
  return axes->empty() ? std::vector<bool>(rank, in.integer("noop_with_empty_axes", 0) == 0) : axis_flags(*axes, rank);
}

void describe_reduction(const Operands& in, Results& out) {
  if (finds_index(in)) out[0].type = DataType::Int64;
  const bool keeps = in.integer("keepdims", 1) != 0;
  if (!in[0].shape) {
    const bool all = !finds_index(in) && !in.has_list("axes", 1) && in.integer("noop_with_empty_axes", 0) == 0;
    if (all && !keeps) out[0].shape = Shape{};
    return;
  }
  const Shape& whole = *in[0].shape;
  const std::optional<std::vector<bool>> reduced = reduced_axes(in);
  if (!reduced) {
    const std::optional<Int> dropped = keeps ? 0 : in.length(1);
    if (dropped && *dropped <= std::ssize(whole)) out[0].shape = unknown_shape(whole.size() - *dropped);
    return;
  }
  Shape shape;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    if (keeps || !(*reduced)[axis]) shape.push_back((*reduced)[axis] ? 1 : whole[axis]);
  }
  out[0].shape = std::move(shape);
}

/// The elements that are combined: each line holds those at one of `starts` plus each of `steps`.
struct Lines {
  Ints starts;
  Ints steps;

  Lines(const Ints& dims, const std::vector<bool>& along) {
    Ints kept = dims;
    Ints walked = dims;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) (along[axis] ? kept : walked)[axis] = 1;
    starts = strided(kept, strides_of(dims));
    steps = strided(walked, strides_of(dims));
  }

  /// The result of `combine` for each line.
  template <typename Number>
  auto map(const std::vector<Number>& values, const auto& combine) const {
    std::vector<Number> line(steps.size());
    std::vector<decltype(combine(line))> results;
    for (const Int start : starts) {
      for (std::size_t i = 0; i < steps.size(); ++i) line[i] = values[start + steps[i]];
      results.push_back(combine(line));
    }
    return results;
  }
};

template <typename Number, typename Step>
Number fold(const std::vector<Number>& line, std::type_identity_t<Number> first, Step step) {
  return std::accumulate(line.begin(), line.end(), first, step);
}

double total(const Reals& line) { return fold(line, 0, std::plus{}); }
double largest(const Reals& line) { return fold(line, -kInfinity, real_max); }
double sum_of_squares(const Reals& line) { return std::inner_product(line.begin(), line.end(), line.begin(), 0.0); }

double log_sum_exp(const Reals& line) {
  const double top = largest(line);
  if (std::isinf(top)) return top;
  return top + std::log(fold(line, 0, [&](double sum, double x) { return sum + std::exp(x - top); }));
}

std::ranges::min_max_result<Int> extremes(const Ints& line) {
  require(!line.empty(), "it has nothing to choose from");
  return std::ranges::minmax(line);
}

TensorPtr compute_extreme_index(const Operands& in, const Wanted& wanted) {
  const bool highest = in.node.op == "ArgMax";
  const bool last = in.integer("select_last_index", 0) != 0;
  const auto find = [&](const auto& line) {
    require(!line.empty(), "it has nothing to choose from");
    Int best = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
      require(!std::isnan(line[i]), "the standard does not order NaN");
      if (line[i] == line[best] ? last : (line[i] > line[best]) == highest) best = i;
    }
    return best;
  };
  const Ints dims = in.dims(0);
  const Lines lines(dims, reduced_axes(in).value());
  return store(wanted, is_float(in[0].type) ? lines.map(reals_as(in, 0, dims), find)
                                            : lines.map(integers_as(in, 0, dims), find));
}

TensorPtr compute_running_sum(const Operands& in, const Wanted& wanted) {
  Lines lines(wanted.dims, axis_flags(integers_as(in, 1, {1}), wanted.dims.size()));
  if (in.integer("reverse", 0) != 0) std::ranges::reverse(lines.steps);
  const bool exclusive = in.integer("exclusive", 0) != 0;
  const auto accumulate = [&]<typename Number>(std::vector<Number> values, const auto& plus) {
    for (const Int start : lines.starts) {
      Number total = 0;
      for (const Int step : lines.steps) {
        const Number before = std::exchange(total, plus(total, values[start + step]));
        values[start + step] = exclusive ? before : total;
      }
    }
    return store(wanted, values);
  };
  return is_float(wanted.type) ? accumulate(reals_as(in, 0, wanted.dims), std::plus{})
                               : accumulate(integers_as(in, 0, wanted.dims), wrapping_add);
}

TensorPtr compute_reduction(const Operands& in, const Wanted& wanted, double (*real)(const Reals&),
                            Int (*integer)(const Ints&)) {
  const std::optional<std::vector<bool>> reduced = reduced_axes(in);
  if (!reduced) return nullptr;
  const Ints dims = in.dims(0);
  const Lines lines(dims, *reduced);
  if (is_float(in[0].type)) return store(wanted, lines.map(reals_as(in, 0, dims), real));
  return integer ? store(wanted, lines.map(integers_as(in, 0, dims), integer)) : nullptr;
}

/// `Real` and `Integer` each combine the elements of one line. The second may be null.
template <double (*Real)(const Reals&), Int (*Integer)(const Ints&) = nullptr>
TensorPtr reduction(const Operands& in, const Wanted& wanted) {
  return compute_reduction(in, wanted, Real, Integer);
}

template <Dim (*Function)(const Dim&, const Dim&)>
Shape follow_reduction(const Operands& in, const Wanted& wanted) {
  const Shape all = elements_of(in, 0);
  require(element_count(wanted.dims) == 1 && !all.empty(), "only a reduction of all elements is followed");
  Dim result = all[0];
  for (std::size_t i = 1; i < all.size(); ++i) result = Function(result, all[i]);
  return {result};
}

/// Of a sum of any of the input's elements.
Range of_partial_sum(const Operands& in, DataType type) {
  const double terms = is_integer(type) ? in.length(0).value_or(kLargestSize) : kInfinity;
  return stored(product(in.range(0), {0, terms}), type, in.computes_size());
}

Range of_product(const Operands& in, DataType type) {
  return in.range(0).min >= 0 ? stored({0, kInfinity}, type, holds_sizes(in)) : Range{};
}

/// Of nothing, the maximum is the lowest number and the minimum the highest.
Range of_extreme(const Operands& in, DataType) {
  if (in[0].shape && at_most(1, product(*in[0].shape))) return in.range(0);
  return in.node.op == "ReduceMax" ? Range{.max = in.range(0).max} : Range{.min = in.range(0).min};
}

}  // namespace

void define_reducing(Registry& ops) {
  using Line = const Reals&;
  ops.define(
      "ReduceSum ReduceProd ReduceMax ReduceMin ReduceMean ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum "
      "ReduceLogSumExp",
      {.traits = kReduces, .describe = describe_reduction});
  ops.define("ReduceSum ReduceProd ReduceMean ReduceL1 ReduceSumSquare", {.traits = kArithmetic});
  ops.define("ReduceSum ReduceProd ReduceL1 ReduceL2 ReduceSumSquare", {.traits = kMayOverflow});
  ops.define("ReduceMax ReduceMin ArgMax ArgMin", {.traits = kSelects});
  ops.define("ReduceSum", {.compute = reduction<total, [](const Ints& line) { return fold(line, 0, wrapping_add); }>,
                           .range = of_partial_sum,
                           .follow = follow_reduction<add>});
  ops.define("ReduceProd", {.compute = reduction<[](Line line) { return fold(line, 1, std::multiplies{}); },
                                                 [](const Ints& line) { return fold(line, 1, wrapping_multiply); }>,
                            .range = of_product,
                            .follow = follow_reduction<multiply>});
  ops.define("ReduceMax", {.compute = reduction<largest, [](const Ints& line) { return extremes(line).max; }>,
                           .range = of_extreme,
                           .follow = follow_reduction<maximum>});
  ops.define("ReduceMin", {.compute = reduction<[](Line line) { return fold(line, kInfinity, real_min); },
                                                [](const Ints& line) { return extremes(line).min; }>,
                           .range = of_extreme,
                           .follow = follow_reduction<minimum>});
  ops.define("ReduceMean",
             {.compute = reduction<[](Line line) { return total(line) / line.size(); }>, .range = of_partial_sum});
  ops.define(
      "ReduceL1",
      {.compute =
           reduction<[](Line line) { return fold(line, 0, [](double a, double x) { return a + std::abs(x); }); }>,
       .range = not_negative});
  ops.define("ReduceL2",
             {.compute = reduction<[](Line line) { return std::sqrt(sum_of_squares(line)); }>, .range = not_negative});
  ops.define("ReduceSumSquare", {.compute = reduction<sum_of_squares>, .range = not_negative});
  ops.define("ReduceLogSum", {.compute = reduction<[](Line line) { return std::log(total(line)); }>});
  ops.define("ReduceLogSumExp", {.compute = reduction<log_sum_exp>});
  ops.define("ArgMax ArgMin", {.describe = describe_reduction,
                               .compute = compute_extreme_index,
                               .range = [](const Operands& in, DataType) { return indices_along(in, 0); }});
  ops.define("CumSum CumProd", {.traits = kArithmetic | kRing | kMayOverflow});
  ops.define("CumSum", {.describe = same_shape, .compute = compute_running_sum, .range = of_partial_sum});
}

}  // namespace onnxfit::inference
