// Comparisons and logic as arithmetic on 0 and 1, for backends that can cast those to bool.
#include <algorithm>
#include <cmath>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

Val unit_clip(Builder& b, Val x) { return b.clip(x, 0, 1); }

Val as_bool(Builder& b, Val bits) { return b.op("Cast", {bits}, {{"to", DataType::Bool}}); }

/// Whether a comparison of these floats asks about the very values that would be assumed away.
bool tests_for_finite(Val x, Val y) {
  const auto is_extreme = [](Val side) {
    const auto is_inner = [](double each) { return std::abs(each) < finite_range(DataType::Float).max; };
    return side.is_constant() && !std::ranges::all_of(side.tensor().reals(), is_inner);
  };
  const bool apart = x.range().min > y.range().max || y.range().min > x.range().max;
  return x.value() == y.value() || apart || is_extreme(x) || is_extreme(y);
}

Replacement compare_by_clipping(Builder& b, const Match& node) {
  const DataType type = node.input(0).type();
  if (type != DataType::Float && !is_integer(type)) return {};
  if (is_float(type) && tests_for_finite(node.input(0), node.input(1)))
    decline("it cannot tell NaN or an infinity from other values");
  const auto operand = [&](std::size_t index) {
    const Val x = node.input(index);
    if (!fits(x, DataType::Float)) assume_fit(b, DataType::Float);
    return b.cast(x, DataType::Float);
  };
  const auto positive = [&](Val x) { return is_integer(type) ? unit_clip(b, x) : b.op("Ceil", {unit_clip(b, x)}); };
  if (is_float(type)) b.assume("finite-values", "the values that are compared are finite");
  // A constant is best as the second operand.
  const bool swapped = node.input(0).is_constant();
  const Val difference = operand(swapped ? 1 : 0) - operand(swapped ? 0 : 1);
  if (node.op() == "Equal") return as_bool(b, unit_clip(b, 1 - positive(difference) - positive(-difference)));
  const Val strict = positive(node.is("Greater LessOrEqual") != swapped ? difference : -difference);
  return as_bool(b, node.is("Greater Less") ? strict : 1 - strict);
}

Replacement logic_in_float(Builder& b, const Match& node) {
  const Val x = b.cast(node.input(0), DataType::Float);
  if (node.op() == "Not") return as_bool(b, 1 - x);
  const Val y = b.cast(node.input(1), DataType::Float);
  if (node.op() == "Xor") return as_bool(b, unit_clip(b, b.abs(x - y)));
  return as_bool(b, node.op() == "And" ? x * y : unit_clip(b, x + y));
}

}  // namespace

extern const Rule kCompareByClipping = {
    .name = "compare-by-clipping",
    .ops = "Equal Greater GreaterOrEqual Less LessOrEqual",
    .fidelity = Fidelity::Conditional,
    .summary = "Compares by clipping the difference to 0 and 1.",
    .details = R"(
    x > y  ->  Cast<bool>(Ceil(Clip(x - y, 0, 1)))

It assumes that floats are finite, and that integers lie within 2^24 of zero unless that is known.
)",
    .rewrite = compare_by_clipping,
};

extern const Rule kLogicInFloat = {
    .name = "logic-in-float",
    .ops = "And Not Or Xor",
    .summary = "Multiplies, adds and subtracts bools as 0 and 1.",
    .details = R"(
    And(x, y)  ->  Cast<bool>(Cast<float>(x) * Cast<float>(y))
    Or(x, y)   ->  Cast<bool>(Clip(Cast<float>(x) + Cast<float>(y), 0, 1))
)",
    .rewrite = logic_in_float,
};

}  // namespace onnxfit
