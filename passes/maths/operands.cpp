// Ops whose number of operands, or way of broadcasting them, a target refuses.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement pairwise(Builder& /*b*/, const Match& node) {
  const Vals operands = node.inputs();
  const bool adds = node.op() == "Sum" || node.op() == "Mean";
  if (!adds && operands.size() == 2) return {};
  Val result = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i) result = binary(adds ? "Add" : node.op(), result, operands[i]);
  return node.op() == "Mean" ? result / operands.size() : result;
}

Replacement constant_last(Builder& b, const Match& node) {
  const Val constant = node.input(0);
  const Val x = node.input(1);
  if (!constant.is_constant() || !is_float(x.type())) return {};
  return node.op() == "Sub" ? -x + constant : b.pow(x, -1) * constant;
}

Replacement legacy_broadcast(Builder& b, const Match& node) {
  const bool per_channel = node.op() == "PRelu";
  if (node.opset() >= 7 || (!per_channel && !node.has("axis"))) return {};
  const Val x = node.input(0);
  const int axis = x.axis(per_channel ? 1 : node.integer("axis"));
  if (axis + node.input(1).rank() > x.rank()) decline("its second input does not fit into the first");
  return b.op(node.op(), {x, b.place(node.input(1), 0, x.rank() - axis)});
}

}  // namespace

extern const Rule kPairwise = {
    .name = "pairwise",
    .ops = "Max Mean Min Sum",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Takes the operands two at a time.",
    .details = R"(
    Mean(a, b, c)  ->  (a + b + c) / 3
    Max(a, b, c)   ->  Max(Max(a, b), c)
)",
    .rewrite = pairwise,
};

extern const Rule kConstantLast = {
    .name = "constant-last",
    .ops = "Div Sub",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary =
        "Subtracts from a constant or divides it, for a backend that takes a constant only as the second operand.",
    .details = R"(
    c - x  ->  Neg(x) + c
    c / x  ->  Pow(x, -1) * c
)",
    .rewrite = constant_last,
};

extern const Rule kLegacyBroadcast = {
    .name = "legacy-broadcast",
    .ops = "Add And Div Equal Greater Less Mul Or PRelu Pow Sub Xor",
    .any_form = true,
    .summary = "Turns the broadcasting of opset 6 into that of NumPy.",
    .details = R"(
    Add<broadcast=1, axis=1>(x[N, C, H, W], y[C])  ->  Add(x, Unsqueeze(y, [1, 2]))
)",
    .rewrite = legacy_broadcast,
};

}  // namespace onnxfit
