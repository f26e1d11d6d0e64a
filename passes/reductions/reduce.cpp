#include <algorithm>
#include <limits>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr RuleOps kReductions =
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare";

bool keeps_dims(const Match& node) { return node.integer("keepdims") != 0; }
bool lists_no_axes(const Match& node) { return !node.input(1) || node.input(1).facts().dims() == Ints{0}; }

/// The axes that it reduces, counted from the start.
Ints axes_of(const Match& node) {
  const Val x = node.input(0);
  if (lists_no_axes(node)) return node.integer("noop_with_empty_axes") != 0 ? Ints{} : axes_from(0, x.rank());
  Ints axes = node.input(1).ints("its axes");
  for (std::int64_t& axis : axes) axis = x.axis(axis);
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

/// Another reduction over the node's axes, which need not be constant.
Val reduced(Builder& b, const Match& node, Op op, Val x, bool keep_dims) {
  Attributes attributes = {{"keepdims", keep_dims}};
  if (node.integer("noop_with_empty_axes") != 0) attributes.emplace_back("noop_with_empty_axes", 1);
  return b.op(op, {x, node.input(1)}, attributes);
}

/// Applies Sqrt or Log, which take no integers.
Val in_floats(Builder& b, Op op, Val x) {
  return b.cast(b.op(op, {is_float(x.type()) ? x : b.cast(x, DataType::Double)}), x.type());
}

Replacement reduce_by_sum(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const auto sum = [&](Val terms) { return reduced(b, node, "ReduceSum", terms, keeps_dims(node)); };
  if (node.op() == "ReduceL1") return sum(is_unsigned(x.type()) ? x : b.abs(x));
  if (node.op() == "ReduceSumSquare") return sum(x * x);
  if (node.op() == "ReduceL2") return in_floats(b, "Sqrt", sum(x * x));
  if (node.op() == "ReduceLogSum") return in_floats(b, "Log", sum(x));
  Val count = b.scalar(1, DataType::Int64);
  for (const std::int64_t axis : axes_of(node)) count = count * b.dim(x, axis);
  return sum(x) / b.cast(count, x.type());
}

Replacement log_sum_exp(Builder& b, const Match& node) {
  const DataType type = node.input(0).type();
  const Val x = is_float(type) ? node.input(0) : b.cast(node.input(0), DataType::Double);
  const Range finite = finite_range(x.type());
  // An infinite maximum would leave inf - inf.
  const Val shift = b.op(
      "Clip", {reduced(b, node, "ReduceMax", x, true), b.scalar(finite.min, x.type()), b.scalar(finite.max, x.type())});
  const Val result = b.log(reduced(b, node, "ReduceSum", b.exp(x - shift), true)) + shift;
  return b.cast(keeps_dims(node) ? result : b.squeeze(result, axes_of(node)), type);
}

Replacement reduce_axes(Builder& b, const Match& node) {
  if (!lists_no_axes(node)) return {};
  const Val x = node.input(0);
  if (const Ints axes = axes_of(node); !axes.empty()) return b.reduce(node.op(), x, axes, keeps_dims(node));
  if (node.op() == "ReduceL1" || node.op() == "ReduceL2") return is_unsigned(x.type()) ? x : b.abs(x);
  if (node.op() == "ReduceLogSum") return in_floats(b, "Log", x);
  return node.op() == "ReduceSumSquare" ? x * x : x;
}

Replacement reduce_one_axis(Builder& b, const Match& node) {
  const std::optional<Ints> dims = node.output().dims();
  if (!node.is(kReductions.set) || !dims || !node.input(0).facts().dims()) return {};
  Val x = node.input(0);
  const Ints axes = axes_of(node);
  if (axes.empty() || b.count(x).is(0)) return {};
  // The reduced axes move up to the first of them, and the others keep their order.
  const int first = static_cast<int>(axes.front());
  const int end = first + static_cast<int>(axes.size());
  Ints order = axes_from(0, x.rank());
  std::stable_partition(order.begin() + first, order.end(),
                        [&](std::int64_t axis) { return std::ranges::binary_search(axes, axis); });
  x = b.transpose(x, order);
  x = b.reshape(x, {b.count(x, 0, first), b.count(x, first, end), b.count(x, end)});
  return b.reshape(b.reduce(node.op(), x, {1}), {b.ints(*dims)});
}

Replacement reduce_min(Builder& b, const Match& node) {
  if (!is_float(node.input(0).type())) return {};
  return -reduced(b, node, "ReduceMax", -node.input(0), keeps_dims(node));
}

/// What the op gives for no elements. A constant saturates an infinity to the extreme of an integer type.
double empty_result(Op op, DataType type) {
  if (type == DataType::Bool) return op == "ReduceMin" ? 1 : 0;
  if (op == "ReduceMin") return kInfinity;
  if (OpSet("ReduceMax ReduceLogSum ReduceLogSumExp").contains(op)) return -kInfinity;
  if (op == "ReduceMean" && is_float(type)) return std::numeric_limits<double>::quiet_NaN();
  return op == "ReduceProd" ? 1 : 0;
}

Replacement reduce_empty_set(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (!x.facts().shape || std::ranges::count(x.shape(), Dim(0)) == 0) return {};
  const Ints axes = axes_of(node);
  Sizes sizes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      sizes.emplace_back(b.dim(x, axis));
    } else if (keeps_dims(node)) {
      sizes.emplace_back(1);
    }
  }
  return b.expand(b.scalar(empty_result(node.op(), x.type()), x.type()), sizes);
}

/// Multiplies the two halves of an axis, until one element is left.
Val folded_in_half(Builder& b, Val x, std::int64_t axis) {
  for (std::int64_t size = x.size(axis); size > 1; size -= size / 2) {
    const std::int64_t half = size / 2;
    const Val pairs = b.slice(x, axis, 0, half) * b.slice(x, axis, half, 2 * half);
    x = size % 2 == 0 ? pairs : b.concat({pairs, b.slice(x, axis, size - 1)}, axis);
  }
  return x;
}

Replacement reduce_product(Builder& b, const Match& node) {
  Val x = node.input(0);
  const Ints axes = axes_of(node);
  for (const std::int64_t axis : axes) {
    if (x.dim(axis) == 0) return {};
    x = folded_in_half(b, x, axis);
  }
  return keeps_dims(node) ? x : b.squeeze(x, axes);
}

}  // namespace

extern const Rule kReduceBySum = {
    .name = "reduce-by-sum",
    .ops = "ReduceL1 ReduceL2 ReduceLogSum ReduceMean ReduceSumSquare",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Spells it out around a ReduceSum.",
    .details = R"(
    ReduceL1(x)         ->  ReduceSum(Abs(x))
    ReduceL2(x)         ->  Sqrt(ReduceSum(x * x))
    ReduceLogSum(x)     ->  Log(ReduceSum(x))
    ReduceMean(x)       ->  ReduceSum(x) / count
    ReduceSumSquare(x)  ->  ReduceSum(x * x)
)",
    .rewrite = reduce_by_sum,
};

extern const Rule kLogSumExp = {
    .name = "log-sum-exp",
    .ops = "ReduceLogSumExp",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Spells it out with the maximum subtracted first, so that nothing overflows.",
    .details = R"(
    m = ReduceMax(x), clipped to the finite numbers
    ReduceLogSumExp(x)  ->  Log(ReduceSum(Exp(x - m))) + m
)",
    .rewrite = log_sum_exp,
};

extern const Rule kReduceAxes = {
    .name = "reduce-axes",
    .ops = kReductions,
    .summary = "Writes out what an empty list of axes means: all axes, or none.",
    .details = R"(
    ReduceSum(x[A, B])                              ->  ReduceSum(x, [0, 1])
    ReduceSum<noop_with_empty_axes = 1>(x)          ->  x
    ReduceSumSquare<noop_with_empty_axes = 1>(x)    ->  x * x

A scalar has no axes either. What the op does to each element, it still does.
)",
    .rewrite = reduce_axes,
};

extern const Rule kReduceOneAxis = {
    .name = "reduce-one-axis",
    .ops = "*",
    .fidelity = Fidelity::Rounding,
    .summary = "Reduces along the second of three axes, for a backend that takes few other forms.",
    .details = R"(
    ReduceSum(x[A, B, C, D], [1, 2])  ->  Reshape(ReduceSum(x[A, B*C, D], [1]))

It applies to all Reduce ops. The sizes must be static.
)",
    .rewrite = reduce_one_axis,
};

extern const Rule kReduceMin = {
    .name = "reduce-min",
    .ops = "ReduceMin",
    .summary = "Finds the least float as the greatest of the negatives.",
    .details = R"(
    ReduceMin(x)  ->  -ReduceMax(-x)
)",
    .rewrite = reduce_min,
};

extern const Rule kReduceEmptySet = {
    .name = "reduce-empty-set",
    .ops = kReductions,
    .summary = "Fills in the result for a tensor that never has elements.",
    .details = R"(
    ReduceSum(x[A, 0], [1])  ->  zeros[A, 1]
    ReduceMax(x[A, 0], [1])  ->  -inf, or the lowest integer
)",
    .rewrite = reduce_empty_set,
};

extern const Rule kReduceProduct = {
    .name = "reduce-product",
    .ops = "ReduceProd",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Multiplies the halves of each static axis, in a logarithmic number of steps.",
    .details = R"(
    ReduceProd(x[4])  ->  y[:1] * y[1:], where y = x[:2] * x[2:]
)",
    .rewrite = reduce_product,
};

}  // namespace onnxfit
