// For backends that broadcast only along the channels, or not at all.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// The static sizes of `x`, with ones in front up to `rank`.
Ints aligned_sizes(Val x, std::size_t rank) {
  Ints sizes(rank - x.rank(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) sizes.push_back(x.size(axis));
  return sizes;
}

Replacement broadcast_by_channel(Builder& b, const Match& node) {
  const std::optional<Ints> dims = node.output().dims();
  if (!node.is("Add Div Mul Sub") || !dims || element_count(*dims) == 0) return {};
  Val x = node.input(0);
  Val y = node.input(1);
  const auto is_full = [&](Val operand) {
    return !operand.is_constant() && aligned_sizes(operand, dims->size()) == *dims;
  };
  if (!is_full(x) && node.is("Add Mul")) std::swap(x, y);
  if (!is_float(x.type()) || !is_full(x)) return {};

  // The axes before those that y has, those, and the ones after.
  std::int64_t outer = 1;
  std::int64_t channels = 1;
  std::int64_t inner = 1;
  const Ints sizes = aligned_sizes(y, dims->size());
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] > 1 && inner > 1) return {};
    (sizes[axis] > 1 ? channels : channels > 1 ? inner : outer) *= (*dims)[axis];
  }
  if (channels == 1) std::swap(outer, inner);
  const Node* view = x.produced_by("Reshape");
  const bool is_volume = dims->size() > 4 || (view && view->input(0)->facts.rank() > 4);
  if (is_volume && b.choose(2) == 1) {  // As an image.
    x = b.reshape(x, {outer, channels, inner, 1});
    y = b.reshape(y, {channels, 1, 1});
  } else if (inner > 1) {
    x = b.reshape(x, {outer, channels, inner});
    y = b.reshape(y, {channels, 1});
  } else {
    x = b.reshape(x, {outer, channels});
    y = b.reshape(y, y.is_constant() ? Sizes{channels} : Sizes{1, channels});
  }
  if (x.value() == node.input(0).value() && y.shape() == node.input(1).shape()) return {};
  return b.reshape(binary(node.op(), x, y), {b.ints(*dims)});
}

Replacement expand_operands(Builder& b, const Match& node) {
  const bool multiplies = node.op() == "MatMul";
  const std::optional<Ints> dims = node.output().dims();
  if (!dims || (!multiplies && !node.is("Add Div Max Min Mul Sub Sum"))) return {};
  Vals inputs = node.inputs();
  if (multiplies && std::ranges::any_of(inputs, [](Val x) { return x.rank() < 2; })) return {};
  // A product with ones stands for an Expand.
  const auto is_ones = [](Val x) { return x.is_constant() && x.range() == Range{1, 1}; };
  if (node.op() == "Mul" && std::ranges::any_of(inputs, is_ones)) {
    const Val other = inputs[is_ones(inputs[0]) ? 1 : 0];
    if (other.facts().dims() == dims) return {};
    return b.expand(other, {b.ints(*dims)});
  }
  const auto is_short = [&](Val x) { return x.facts().dims() != dims; };
  const bool only_one = !multiplies && std::ranges::count_if(inputs, is_short) > 1 && b.choose(2) == 0;
  bool any = false;
  for (Val& x : inputs) {
    if (only_one && x.is_constant()) continue;
    Ints sizes = *dims;
    if (multiplies) std::fill(sizes.end() - 2, sizes.end(), 1);
    const Val expanded = b.expand(x, {b.ints(sizes)});
    any = any || expanded.value() != x.value();
    x = expanded;
    if (only_one) break;
  }
  return any ? b.again(node, inputs) : Vals{};
}

}  // namespace

extern const Rule kBroadcastByChannel = {
    .name = "broadcast-by-channel",
    .ops = "*",
    .summary = "Reshapes the operands of Add, Sub, Mul or Div, so that the second has one number for each channel.",
    .details = R"(
    x[A, B, C, D] * y[B, C, 1]  ->  Reshape(x[A, B*C, D] * y[B*C, 1])

The sizes must be static, and the axes that the smaller operand has must be neighbours.
)",
    .rewrite = broadcast_by_channel,
};

extern const Rule kExpandOperands = {
    .name = "expand-operands",
    .ops = "*",
    .summary = "Broadcasts the operands of arithmetic or of MatMul beforehand.",
    .details = R"(
    x[A, 1] + y[B]  ->  Expand(x, [A, B]) + Expand(y, [A, B])

The result's sizes must be static.
)",
    .rewrite = expand_operands,
};

}  // namespace onnxfit
