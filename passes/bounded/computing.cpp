// Ops that compute with bounded tensors. Where one combines rows, the padding first gets a value that changes nothing.
#include <algorithm>

#include "passes/bounded/carry.h"
#include "passes/indexing/positions.h"

namespace onnxfit::bounded {
namespace {

/// The number that loses to every other of the type, as the target computes it.
Operand worst_of(Builder& b, DataType type, bool largest_wins) {
  if (is_float(type)) return largest_wins ? -kInfinity : kInfinity;
  const DataType real = b.computes_in(type).value_or(type);
  if (real == DataType::UInt64 && !largest_wins) decline("it cannot write the largest uint64");
  using Wide = std::numeric_limits<std::int64_t>;
  if (real == DataType::Int64) return largest_wins ? Wide::min() : Wide::max();
  return static_cast<std::int64_t>(largest_wins ? finite_range(real).min : finite_range(real).max);
}

std::vector<const Rows*> rows_without(const Padded& x, const Ints& axes, bool keep_dims) {
  std::vector<const Rows*> rows;
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    const bool goes = std::ranges::count(axes, axis) > 0;
    if (!goes || keep_dims) rows.push_back(goes ? nullptr : x.at(axis));
  }
  return rows;
}

Tensors reduced(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const Padded& x = in[0];
  const DataType type = x.data.type();
  Ints axes = in[1].data ? in[1].data.ints("its axes") : Ints{};
  if (axes.empty() && node.integer("noop_with_empty_axes") == 0) axes = axes_from(0, x.data.rank());
  Val count = b.scalar(1, DataType::Int64);
  for (std::int64_t& axis : axes) {
    axis = x.data.axis(axis);
    count = count * pad.extent(x, static_cast<int>(axis)).count();
  }
  const bool keep = node.integer("keepdims") != 0;
  const std::vector<const Rows*> rows = rows_without(x, axes, keep);
  if (std::ranges::none_of(axes, [&](std::int64_t axis) { return x.at(axis); })) return once_more(b, node, in, rows);

  if (node.is("ReduceMean")) {
    const Val sum = b.reduce("ReduceSum", b.widen(fill(b, x, 0, axes)), axes, keep);
    return {{b.cast(sum / b.cast(is_float(type) ? count : at_least(b, count, 1), sum.type()), type), rows}};
  }
  if (!node.is("ReduceMax ReduceMin ReduceLogSumExp"))
    return {{b.reduce(node.op(), fill(b, x, node.is("ReduceProd") ? 1 : 0, axes), axes, keep), rows}};
  const Operand worst = worst_of(b, type, !node.is("ReduceMin"));
  if (is_float(type)) return {{b.reduce(node.op(), fill(b, x, worst, axes), axes, keep), rows}};
  if (node.is("ReduceLogSumExp")) decline("it works on integers");
  // ONNX Runtime misorders int64 numbers that lie far apart, so the opposite extreme of the data stands in.
  const Val loser = b.reduce(node.is("ReduceMax") ? Op("ReduceMin") : Op("ReduceMax"), x.data, axes);
  return {{b.where(count > 0, b.reduce(node.op(), fill(b, x, loser, axes), axes, keep), worst), rows}};
}

/// Makes the padding lose to every real element. Where a real one may be as bad, it goes last, since the earlier of two
/// wins a tie. Returns the value that it has now.
Operand demote(Builder& b, Padder& pad, Padded& x, int axis, bool largest_wins) {
  const Operand worst = worst_of(b, x.data.type(), largest_wins);
  const Range real = x.data.range();
  const Range all = finite_range(b.computes_in(x.data.type()).value_or(x.data.type()));
  if (largest_wins ? real.min <= all.min : real.max >= all.max) x = pad.pack(x, axis);
  x.data = fill(b, x, worst, Ints{axis});
  return worst;
}

/// Indices along an axis of `x`.
Padded indices_into(Padded indices, const Padded& x, int axis) {
  if (x.at(axis) && !x.at(axis)->packed) indices.among = x.at(axis);
  return indices;
}

Tensors best_index(Builder& b, Padder& pad, const Match& node, Tensors in) {
  Padded& x = in[0];
  const int axis = x.data.axis(node.integer("axis"));
  if (x.at(axis)) {
    if (node.integer("select_last_index") != 0) decline("it finds the last of equal elements along a bounded axis");
    const Operand worst = demote(b, pad, x, axis, node.is("ArgMax"));
    if (x.data.dim(axis).lower_bound() < 1) x.data = lengthen(b, x.data, axis, 1, worst);
  }
  return {indices_into(once_more(b, node, in, rows_without(x, {axis}, node.integer("keepdims") != 0))[0], x, axis)};
}

Tensors best_rows(Builder& b, Padder& pad, const Match& node, Tensors in) {
  Padded& x = in[0];
  const int axis = x.data.axis(node.integer("axis"));
  const Extent to = pad.limited(pad.extent_of(pad.size_at(in[1].data, 0), pad.extent(x, axis).size));
  const Operand worst = x.at(axis) || to.rows ? demote(b, pad, x, axis, node.integer("largest") != 0) : Operand(0);
  const Val size = b.dim(x.data, axis);
  if ((x.at(axis) || to.rows) && as_dim(size) != as_dim(to.size) && size.range().min < to.size.range().max)
    x.data = lengthen(b, x.data, axis, size.is_constant() && to.size.is_constant() ? to.size - size : to.size, worst);
  in[1] = b.list({to.size});
  Tensors best = once_more(b, node, in, x.rows, {{"sorted", 1}});
  for (Padded& each : best) {
    if (each.data) each.set(axis, to.rows);
  }
  if (best.size() > 1) best[1] = indices_into(best[1], x, axis);
  return best;
}

Tensors along_axis(Builder& b, Padder&, const Match& node, Tensors in) {
  const bool sums = node.is("CumSum");
  const int axis =
      in[0].data.axis(sums ? static_cast<std::int64_t>(in[1].data.number("its axis")) : node.integer("axis"));
  in[0].data = fill(b, in[0], sums ? 0 : -kInfinity, Ints{axis});
  return once_more(b, node, in, in[0].rows);
}

Tensors multiplied(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const int left = in[0].data.rank();
  const int right = in[1].data.rank();
  if (left == 0 || right == 0) decline("it multiplies a scalar");
  const int inner = std::max(right - 2, 0);
  if (pad.max_rows() && left > 1) in[0] = pad.cut(in[0], left - 2);
  pad.align({{in.data(), left - 1}, {&in[1], inner}}, Fit::Equal);
  std::vector<const Rows*> rows;
  for (int back = std::max(left, right); back > 2; --back) {
    std::vector<Side> sides;
    if (left >= back) sides.push_back({in.data(), left - back});
    if (right >= back) sides.push_back({&in[1], right - back});
    rows.push_back(pad.align(sides, Fit::Broadcast));
  }
  if (left > 1) rows.push_back(in[0].at(left - 2));
  if (right > 1) rows.push_back(in[1].at(right - 1));
  in[0].data = fill(b, in[0], 0, Ints{left - 1});
  in[1].data = fill(b, in[1], 0, Ints{inner});
  return once_more(b, node, in, rows);
}

/// A layer that treats each item of a batch alone.
Tensors item_by_item(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const bool mixes_items = node.output_count() > 1 || node.integer("training_mode", 0) != 0 ||
                           (node.is("LayerNormalization") && in[0].data.axis(node.integer("axis")) == 0) ||
                           (node.is("Gemm") && (node.integer("transA") != 0 ||
                                                (in[2].data && in[2].data.rank() == 2 && in[2].data.dim(0) != 1)));
  if (mixes_items || in[0].bounded_axes() != Ints{0} ||
      std::ranges::any_of(in.begin() + 1, in.end(), &Padded::is_bounded))
    decline("more than the size of its batch depends on the data, or it mixes the items");
  if (pad.max_rows()) in[0] = pad.cut(in[0], 0);
  return once_more(b, node, in, {in[0].at(0)});
}

}  // namespace

Tensors once_more(Builder& b, const Match& node, const Tensors& in, const std::vector<const Rows*>& rows,
                  const Attributes& changes) {
  Vals inputs;
  for (const Padded& x : in) inputs.push_back(x.data);
  Tensors results;
  for (const Val result : b.again(node, inputs, changes)) results.emplace_back(result, rows);
  return results;
}

Tensors elementwise(Builder& b, Padder& pad, const Match& node, Tensors in) {
  if (node.is("CastLike")) in[1] = b.scalar(0, in[1].data.type());
  const std::vector<const Rows*> rows = pad.broadcast(in);
  const DataType type = in[0].data.type();
  if (node.is("Div Mod") && is_integer(type) && in[1].data.range().min < 1) {
    // A division traps on 0, and on the lowest number over -1.
    const Val divisor = fill(b, in[1], 1);
    in[0].data = fill(b, in[0], 0);
    in[1].data = b.where(b.equal(divisor, 0), 1, divisor);
  }
  // What is known of a float's range says nothing of NaN, which would make an integer outside it.
  if (node.is("Cast CastLike") && is_float(type) && !is_float(node.output().type)) in[0].data = fill(b, in[0], 0);
  return once_more(b, node, in, rows);
}

const Carry* carry_computing(Op op) {
  static constexpr auto kCarries = std::to_array<std::pair<OpSet, Carry>>({
      {"ReduceSum ReduceProd ReduceMax ReduceMin ReduceMean ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum "
       "ReduceLogSumExp",
       reduced},
      {"ArgMax ArgMin", best_index},
      {"TopK", best_rows},
      {"Softmax LogSoftmax CumSum", along_axis},
      {"MatMul", multiplied},
      {"PRelu Cast CastLike", elementwise},
      {"Gemm Conv ConvTranspose MaxPool AveragePool GlobalMaxPool GlobalAveragePool BatchNormalization "
       "InstanceNormalization GroupNormalization LayerNormalization",
       item_by_item},
  });
  return find_row(kCarries, op);
}

}  // namespace onnxfit::bounded
