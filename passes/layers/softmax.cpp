#include "passes/layers/softmax.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "passes/layers/layout.h"

namespace onnxfit {
namespace {

/// Before opset 13 these ops work on `axis` and all later axes together.
bool spans_later_axes(const Match& node) { return node.opset() < 13; }

Replacement softmax_axis(Builder& b, const Match& node) {
  const auto along_last = [&](Val x) { return b.op(node.op(), {x}, {{"axis", x.rank() - 1}}); };
  const Val x = node.input(0);
  const int axis = x.axis(node.integer("axis"));
  if (spans_later_axes(node)) return b.reshape(along_last(b.merge(x, axis, x.rank())), {b.dims(x)});
  if (x.rank() == 1) return b.squeeze(along_last(b.unsqueeze(x, {0})), {0});

  Ints swapped = axes_from(0, x.rank());
  std::swap(swapped[axis], swapped.back());
  return b.transpose(along_last(permuted(b, x, swapped)), swapped);
}

Ints spanned_axes(const Match& node) {
  const Val x = node.input(0);
  const std::int64_t axis = node.integer("axis");
  return spans_later_axes(node) ? axes_from(x.axis(axis), x.rank()) : Ints{axis};
}

Replacement softmax(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Ints axes = spanned_axes(node);
  const bool is_single = std::ranges::all_of(axes, [&](std::int64_t axis) { return x.dim(axis) == 1; });
  const Val shifted = x - (is_single ? x : b.reduce("ReduceMax", x, axes));
  const Val powers = b.exp(shifted);
  const Val total = is_single ? powers : b.reduce("ReduceSum", powers, axes);
  return node.op() == "Softmax" ? b.promise(powers / total, {0, 1}) : shifted - b.log(total);
}

/// Whether it is finite if the matrix products that it comes from are: no mask has put -inf into it.
bool is_unmasked(Builder& b, Val x, int depth = 0) {
  if ((std::isfinite(x.range().min) && std::isfinite(x.range().max)) || x.produced_by("Einsum MatMul")) return true;
  const Node* step = depth < 3 ? x.produced_by("Add Mul") : nullptr;
  return step &&
         std::ranges::all_of(step->inputs(), [&](Value* each) { return is_unmasked(b, b.val(each), depth + 1); });
}

Replacement safe_softmax(Builder& b, const Match& node) {
  const Val fill = node.input(1);
  const Val weights = node.input(2);
  const Node* test = node.input(0).produced_by("IsNaN");
  const Node* producer = weights.produced_by("Softmax");
  if (!test || !producer || test->input(0) != weights.value() || !fill.is(0) || fill.rank() > weights.rank()) return {};
  b.assume("no-nan-scores", "the scores of a masked Softmax hold no NaN and no +inf");

  const Match plain(b, *producer);
  return b.cast(masked_softmax(b, b.widen(plain.input(0)), spanned_axes(plain)), weights.type());
}

Replacement masked_rows(Builder& b, const Match& node) {
  const Val weights = node.input(0);
  const Node* producer = weights.produced_by("Softmax");
  if (!producer) return {};
  const Match softmax(b, *producer);
  const Val scores = softmax.input(0);
  if (is_unmasked(b, scores)) {
    b.assume("finite-scores", "the scores of a Softmax are finite, as nothing masks them with -inf");
    return b.expand(b.scalar(0, DataType::Bool), {b.dims(weights)});
  }
  b.assume("no-nan-scores", "the scores of a masked Softmax hold no NaN and no +inf");
  const double lowest = finite_range(b.computes_in(scores.type()).value_or(scores.type())).min;
  return b.expand(b.reduce("ReduceMax", scores, spanned_axes(softmax)) < lowest, {b.dims(weights)});
}

Replacement hardmax(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const int axis = x.axis(node.integer("axis"));
  if (x.dim(axis) == 0) return x;
  const Val positions = b.place(b.iota(b.dim(x, axis)), 0, x.rank() - axis);
  // ArgMax fails on an empty axis, so one that may be empty gets a last element that never wins.
  const Val lowest = b.scalar(-std::numeric_limits<double>::infinity(), x.type());
  const bool may_be_empty = x.dim(axis).lower_bound() < 1;
  const Val filled = may_be_empty ? b.op("Pad", {x, b.ints({0, 1}), lowest, b.ints({axis})}) : x;
  return b.cast(b.equal(b.op("ArgMax", {filled}, {{"axis", axis}}), positions), x.type());
}

}  // namespace

Val masked_softmax(Builder& b, Val x, const Ints& axes) {
  const auto at_least = [&](Val value, double low) { return b.op("Clip", {value, b.scalar(low, x.type())}); };
  // A masked row gets a finite maximum, and so powers of 0. Those of any other row sum to 1 or more.
  const Val powers = b.exp(x - at_least(b.reduce("ReduceMax", x, axes), finite_range(x.type()).min));
  return b.promise(powers / at_least(b.reduce("ReduceSum", powers, axes), 1), {0, 1});
}

extern const Rule kSoftmaxAxis = {
    .name = "softmax-axis",
    .ops = "Hardmax LogSoftmax Softmax",
    .any_form = true,
    .summary = "Makes it work along the last of two or more axes, where all opsets and backends agree.",
    .details = R"(
    Softmax-13<axis = 1>(x[A, B, C])  ->  Transpose(Softmax<axis = 2>(Transpose(x)))
    Softmax-11<axis = 1>(x[A, B, C])  ->  Reshape(Softmax<axis = 1>(Reshape(x, [A, B*C])), [A, B, C])
)",
    .rewrite = softmax_axis,
};

extern const Rule kSoftmax = {
    .name = "softmax",
    .ops = "LogSoftmax Softmax",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .in_float32 = true,
    .summary = "Spells out the formula, with the maximum subtracted first.",
    .details = R"(
    s = x - ReduceMax(x)
    Softmax(x)     ->  Exp(s) / ReduceSum(Exp(s))
    LogSoftmax(x)  ->  s - Log(ReduceSum(Exp(s)))

Large values do not overflow, and a row of very negative ones does not vanish.
)",
    .rewrite = softmax,
};

extern const Rule kSafeSoftmax = {
    .name = "safe-softmax",
    .ops = "Where",
    .fidelity = Fidelity::Conditional,
    .summary = "Gives zeros for a fully masked row of attention scores, without testing for NaN.",
    .details = R"(
    p = Softmax(x)
    e = Exp(x - Clip(ReduceMax(x), min = -3.4e38))
    Where(IsNaN(p), 0, p)  ->  e / Clip(ReduceSum(e), min = 1)

PyTorch exports `scaled_dot_product_attention` so, since Softmax gives NaN for a row that is all -inf. The rule assumes
that no score is NaN or +inf: the original gives zeros for such a row too, and the result does not.
)",
    .rewrite = safe_softmax,
};

extern const Rule kMaskedRows = {
    .name = "masked-rows",
    .ops = "IsNaN",
    .fidelity = Fidelity::Conditional,
    .summary = "Finds the rows that Softmax makes NaN from its scores, for a backend that cannot test for NaN.",
    .details = R"(
    IsNaN(Softmax(x))             ->  Expand(ReduceMax(x) < -3.4e38)
    IsNaN(Softmax(MatMul(q, k)))  ->  false

The first assumes that no score is NaN or +inf. The second, which also allows finite terms and factors, assumes that the
product is finite.
)",
    .rewrite = masked_rows,
};

extern const Rule kHardmax = {
    .name = "hardmax",
    .ops = "Hardmax",
    .summary = "Compares each position with that of the first maximum.",
    .details = R"(
    Hardmax(x)  ->  Cast(Equal(ArgMax(x), Range(n)))
)",
    .rewrite = hardmax,
};

}  // namespace onnxfit
