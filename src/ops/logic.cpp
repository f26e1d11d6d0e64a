// Ops that compare, choose, or work on truth values and bits.
#include <cmath>
#include <functional>

#include "ops/registry.h"
#include "ops/support/elements.h"
#include "ops/support/numbers.h"
#include "ops/support/positions.h"
#include "ops/support/ranges.h"

namespace onnxfit::inference {
namespace {

void describe_test(const Operands& in, Results& out) {
  out[0].type = DataType::Bool;
  describe_broadcast(in, out);
}

void describe_where(const Operands& in, Results& out) {
  out[0].type = in[1].type == DataType::Undefined ? in[2].type : in[1].type;
  describe_broadcast(in, out);
}

std::optional<Picks> pick_where(const Operands& in, const Wanted& wanted) {
  if (!in[0].constant) return std::nullopt;
  const Ints condition = integers_as(in, 0, wanted.dims);
  const Ints otherwise = broadcast_positions(in.dims(2), wanted.dims);
  const Int second_source = in.length(1).value();
  Picks picks{{1, 2}, broadcast_positions(in.dims(1), wanted.dims)};
  for (std::size_t i = 0; i < condition.size(); ++i) {
    if (condition[i] == 0) picks.positions[i] = second_source + otherwise[i];
  }
  return picks;
}

TensorPtr compute_is_inf(const Operands& in, const Wanted& wanted) {
  const bool negative = in.integer("detect_negative", 1) != 0;
  const bool positive = in.integer("detect_positive", 1) != 0;
  Reals values = reals_as(in, 0, wanted.dims);
  for (double& value : values) value = std::isinf(value) && (value < 0 ? negative : positive);
  return store(wanted, values);
}

Int shift_count(Int count) {
  require(count >= 0 && count < 64, "it shifts by ", count);
  return count;
}

TensorPtr compute_shift(const Operands& in, const Wanted& wanted) {
  if (in.text("direction", "") == "RIGHT")
    return combined(in, wanted, nullptr, [](Int a, Int b) { return a >> shift_count(b); });
  return combined(in, wanted, nullptr, [](Int a, Int b) { return a << shift_count(b); });
}

template <typename Compare>
TensorPtr compute_comparison(const Operands& in, const Wanted& wanted) {
  return combined(
      in, wanted, [](double a, double b) -> double { return Compare{}(a, b); },
      [](Int a, Int b) -> Int { return Compare{}(a, b); });
}

template <typename Operation>
TensorPtr compute_bits(const Operands& in, const Wanted& wanted) {
  return combined(in, wanted, nullptr, [](Int a, Int b) { return Operation{}(a, b); });
}

Dim conjunction(const Dim& a, const Dim& b) {
  if (a == 0 || b == 0) return 0;
  return a == 1 && b == 1 ? 1 : unknown_truth();
}

Dim is_greater(const Dim& a, const Dim& b) { return is_less(b, a); }

Dim is_at_most(const Dim& a, const Dim& b) { return negation(is_less(b, a)); }

Dim is_at_least(const Dim& a, const Dim& b) { return negation(is_less(a, b)); }

Dim disjunction(const Dim& a, const Dim& b) { return negation(conjunction(negation(a), negation(b))); }

Shape follow_where(const Operands& in, const Wanted& wanted) {
  const Shape condition = elements_as(in, 0, wanted.dims);
  const Shape otherwise = elements_as(in, 2, wanted.dims);
  Shape result = elements_as(in, 1, wanted.dims);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (condition[i] == 0) result[i] = otherwise[i];
    if (condition[i].is_static() || result[i] == otherwise[i]) continue;
    result[i] = at_most(0, result[i]) && at_most(0, otherwise[i]) ? Dim::unknown() : unknown_integer();
  }
  return result;
}

}  // namespace

void define_logic(Registry& ops) {
  ops.define("Equal Less Greater LessOrEqual GreaterOrEqual", {.traits = kCompares | kSelects});
  ops.define("Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor IsNaN IsInf",
             {.traits = kElementwise, .describe = describe_test});
  ops.define("Equal", {.compute = compute_comparison<std::equal_to<>>, .follow = pairwise<is_equal>});
  ops.define("Less", {.compute = compute_comparison<std::less<>>, .follow = pairwise<is_less>});
  ops.define("Greater", {.compute = compute_comparison<std::greater<>>, .follow = pairwise<is_greater>});
  ops.define("LessOrEqual", {.compute = compute_comparison<std::less_equal<>>, .follow = pairwise<is_at_most>});
  ops.define("GreaterOrEqual", {.compute = compute_comparison<std::greater_equal<>>, .follow = pairwise<is_at_least>});
  ops.define("IsNaN", {.compute = unary<[](double x) -> double { return std::isnan(x); }>});
  ops.define("IsInf", {.compute = compute_is_inf});

  ops.define("Not BitwiseNot", {.traits = kElementwise, .describe = same_shape});
  ops.define("BitwiseAnd BitwiseOr BitwiseXor BitShift", {.traits = kElementwise, .describe = describe_broadcast});
  ops.define("BitwiseAnd BitwiseOr BitwiseXor BitwiseNot BitShift", {.traits = kTypeBound});
  ops.define("And BitwiseAnd", {.compute = compute_bits<std::bit_and<>>});
  ops.define("Or BitwiseOr", {.compute = compute_bits<std::bit_or<>>});
  ops.define("Xor BitwiseXor", {.compute = compute_bits<std::bit_xor<>>});
  ops.define("And", {.follow = pairwise<conjunction>});
  ops.define("Or", {.follow = pairwise<disjunction>});
  ops.define("Not", {.compute = unary<nullptr, [](Int x) -> Int { return x == 0; }>, .follow = each<negation>});
  ops.define("BitwiseNot", {.compute = unary<nullptr, [](Int x) { return ~x; }>});
  ops.define("BitShift", {.compute = compute_shift});

  ops.define("Where", {.traits = kElementwise,
                       .moved = {1, 2},
                       .describe = describe_where,
                       .pick = pick_where,
                       .range = of_moved,
                       .follow = follow_where});
}

}  // namespace onnxfit::inference
