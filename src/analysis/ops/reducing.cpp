// Ops that combine the elements along axes.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "analysis/ops/numbers.h"
#include "analysis/ops/positions.h"

namespace onnxfit::analysis {
namespace {

using Int = std::int64_t;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool finds_index(const Operands& in) { return in.node.op.starts_with("Arg"); }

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

double sum(const Reals& line) { return fold(line, 0, std::plus{}); }
double largest(const Reals& line) { return fold(line, -kInfinity, real_max); }
double sum_of_squares(const Reals& line) { return std::inner_product(line.begin(), line.end(), line.begin(), 0.0); }

double log_sum_exp(const Reals& line) {
  const double top = largest(line);
  if (std::isinf(top)) return top;
  return top + std::log(fold(line, 0, [&](double total, double x) { return total + std::exp(x - top); }));
}

std::ranges::min_max_result<Int> extremes(const Ints& line) {
  require(!line.empty(), "it has nothing to choose from");
  return std::ranges::minmax(line);
}

struct Reduction {
  double (*real)(const Reals&) = nullptr;
  Int (*integer)(const Ints&) = nullptr;
};

TensorPtr compute_reduction(const Operands& in, const Wanted& wanted) {
  static const OpTable<Reduction> table = {
      {"ReduceSum", {sum, [](const Ints& line) { return fold(line, 0, wrapping_add); }}},
      {"ReduceProd",
       {[](const Reals& line) { return fold(line, 1, std::multiplies{}); },
        [](const Ints& line) { return fold(line, 1, wrapping_multiply); }}},
      {"ReduceMax", {largest, [](const Ints& line) { return extremes(line).max; }}},
      {"ReduceMin",
       {[](const Reals& line) { return fold(line, kInfinity, real_min); },
        [](const Ints& line) { return extremes(line).min; }}},
      {"ReduceMean", {[](const Reals& line) { return sum(line) / line.size(); }}},
      {"ReduceL1",
       {[](const Reals& line) { return fold(line, 0, [](double a, double x) { return a + std::abs(x); }); }}},
      {"ReduceL2", {[](const Reals& line) { return std::sqrt(sum_of_squares(line)); }}},
      {"ReduceSumSquare", {sum_of_squares}},
      {"ReduceLogSum", {[](const Reals& line) { return std::log(sum(line)); }}},
      {"ReduceLogSumExp", {log_sum_exp}},
  };
  const Reduction& reduction = *table.find(in.node);
  const std::optional<std::vector<bool>> reduced = reduced_axes(in);
  if (!reduced) return nullptr;
  const Ints dims = in.dims(0);
  const Lines lines(dims, *reduced);
  if (is_float(in[0].type)) return store(wanted, lines.map(reals_as(in, 0, dims), reduction.real));
  return reduction.integer ? store(wanted, lines.map(integers_as(in, 0, dims), reduction.integer)) : nullptr;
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

void describe_matmul(const Operands& in, Results& out) {
  if (out[0].type == DataType::Undefined) out[0].type = in[1].type;
  if (!in[0].shape || !in[1].shape) return;
  const Shape& a = *in[0].shape;
  const Shape& b = *in[1].shape;
  require(!a.empty() && !b.empty(), "it multiplies a scalar");
  const auto batch = [](const Shape& shape) { return part(shape, 0, std::max<std::size_t>(shape.size(), 2) - 2); };
  const Dim& inner = b[batch(b).size()];
  require(!inner.is_static() || !a.back().is_static() || inner == a.back(), "it cannot multiply ", a, " by ", b);
  Shape shape = broadcast(batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  out[0].shape = std::move(shape);
}

TensorPtr compute_matmul(const Operands& in, const Wanted& wanted) {
  constexpr Int kMostProducts = 1 << 22;
  const Ints a = in.dims(0);
  const Ints b = in.dims(1);
  const Int rows = a.size() > 1 ? a[a.size() - 2] : 1;
  const Int inner = a.back();
  const Int columns = b.size() > 1 ? b.back() : 1;
  const Int count = element_count(wanted.dims).value();
  if (inner > kMostProducts / count) return nullptr;
  const auto per_batch = [&](const Ints& dims) {
    Ints spread(wanted.dims.begin(), wanted.dims.end() - (a.size() > 1) - (b.size() > 1));
    spread.insert(spread.end(), dims.end() - std::min<std::size_t>(dims.size(), 2), dims.end());
    return spread;
  };
  const auto multiply = [&](const auto& left, const auto& right, const auto& plus, const auto& times) {
    std::decay_t<decltype(left)> result(count);
    for (Int i = 0; i < count; ++i) {
      const Int column = i / (rows * columns) * inner * columns + i % columns;
      for (Int k = 0; k < inner; ++k) {
        result[i] = plus(result[i], times(left[i / columns * inner + k], right[column + k * columns]));
      }
    }
    return store(wanted, result);
  };
  if (is_float(wanted.type)) {
    return multiply(reals_as(in, 0, per_batch(a)), reals_as(in, 1, per_batch(b)), std::plus{}, std::multiplies{});
  }
  return multiply(integers_as(in, 0, per_batch(a)), integers_as(in, 1, per_batch(b)), wrapping_add, wrapping_multiply);
}

}  // namespace

void add_reducing_ops(Meanings& table) {
  table.add({
      {"ReduceSum ReduceProd ReduceMax ReduceMin ReduceMean ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum "
       "ReduceLogSumExp",
       {.describe = describe_reduction, .compute = compute_reduction}},
      {"ArgMax ArgMin", {.describe = describe_reduction, .compute = compute_extreme_index}},
      {"CumSum", {.describe = same_shape, .compute = compute_running_sum}},
      {"MatMul", {.describe = describe_matmul, .compute = compute_matmul}},
  });
}

}  // namespace onnxfit::analysis
