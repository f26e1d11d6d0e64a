// The comparisons, in terms of each other.
#include <algorithm>
#include <cmath>
#include <limits>

namespace onnxfit {
namespace {

bool may_be_nan(Val x) {
  if (!is_float(x.type())) return false;
  return !x.is_constant() || std::ranges::any_of(x.tensor().reals(), [](double each) { return std::isnan(each); });
}

/// True where neither is NaN. Empty if neither can be.
Val ordered(Builder& b, Val x, Val y) {
  if (!may_be_nan(x)) std::swap(x, y);
  if (!may_be_nan(x)) return {};
  return (may_be_nan(y) && x.value() != y.value() ? b.abs(x) + b.abs(y) : b.abs(x)) > -1;
}

Val unless_nan(Builder& b, Val answer, Val x, Val y) {
  const Val numbers = ordered(b, x, y);
  return numbers ? answer & numbers : answer;
}

/// Whether it is an integer constant that can move by one in either direction.
bool has_neighbours(Val x) {
  const Range limits = integer_range(x.type()).intersect(integer_range(DataType::Int32));
  return is_integer(x.type()) && x.is_constant() && x.range().within({limits.min + 1, limits.max - 1});
}

Replacement compare_or_equal(Builder& b, const Match& node) {
  const bool greater = node.op() == "GreaterOrEqual";
  const Val high = node.input(greater ? 0 : 1);
  const Val low = node.input(greater ? 1 : 0);
  if (has_neighbours(low)) return high > low - 1;
  if (has_neighbours(high)) return low < high + 1;
  if (b.choose(2) == 0) return unless_nan(b, ~(high < low), high, low);
  return binary(greater ? Op("Greater") : Op("Less"), node.input(0), node.input(1)) |
         b.equal(node.input(0), node.input(1));
}

Val swapped_comparison(const Match& node) {
  if (node.is("Greater Less"))
    return binary(node.op() == "Less" ? Op("Greater") : Op("Less"), node.input(1), node.input(0));
  return binary(node.op() == "LessOrEqual" ? Op("GreaterOrEqual") : Op("LessOrEqual"), node.input(1), node.input(0));
}

/// Whatever else could be done to the swapped form can be done to the original, so the search stops here.
Replacement compare_swapped(Builder& b, const Match& node) {
  const Val answer = swapped_comparison(node);
  return !answer.is_constant() && b.accepts(answer) ? Replacement(answer) : Replacement();
}

Replacement equal_by_order(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (x.type() == DataType::Bool) return ~b.op("Xor", {x, y});
  if (!is_plain(x.type())) return {};
  if (x.value() == y.value() && may_be_nan(x)) return ordered(b, x, x);
  return unless_nan(b, ~((x < y) | (x > y)), x, y);
}

Replacement is_nan(Builder& b, const Match& node) {
  const Val x = node.input(0);
  b.needs_special_values();
  return is_float(x.type()) ? Replacement(~b.equal(x, x)) : Replacement();
}

Replacement is_inf(Builder& b, const Match& node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Val x = node.input(0);
  const bool positive = node.integer("detect_positive") != 0;
  const bool negative = node.integer("detect_negative") != 0;
  if (!is_float(x.type())) return {};
  b.needs_special_values();
  if (!positive && !negative) return x > kInfinity;
  const Val tested = positive && negative ? b.abs(x) : x;
  if (b.choose(2) == 0) return b.equal(tested, positive ? kInfinity : -kInfinity);
  // In float, the largest finite value of a half would be a wrong bound once that type has been widened.
  const Val wide = b.widen(tested);
  const double largest = finite_range(b.computes_in(wide.type()).value_or(DataType::Float)).max;
  return positive ? wide > largest : wide < -largest;
}

}  // namespace

extern const Rule kCompareOrEqual = {
    .name = "compare-or-equal",
    .ops = "GreaterOrEqual LessOrEqual",
    .summary = "Builds GreaterOrEqual and LessOrEqual from the strict comparisons.",
    .details = R"(
    x >= y           ->  (x > y) Or Equal(x, y)
    x: integer >= y  ->  Not(x < y)
    x: integer >= 3  ->  x > 2

With NaN the answer stays false.
)",
    .rewrite = compare_or_equal,
};

extern const Rule kCompareSwapped = {
    .name = "compare-swapped",
    .ops = "Greater GreaterOrEqual Less LessOrEqual",
    .summary = "Asks the opposite comparison, with the operands swapped.",
    .details = R"(
    x < y  ->  y > x
)",
    .rewrite = compare_swapped,
};

extern const Rule kEqualByOrder = {
    .name = "equal-by-order",
    .ops = "Equal",
    .summary = "Builds Equal from Less and Greater, as floats need before opset 11.",
    .details = R"(
    Equal(x, y)        ->  Not((x < y) Or (x > y)) And (Abs(x) + Abs(y) > -1)
    Equal(x: bool, y)  ->  Not(Xor(x, y))

The last comparison is false only for NaN, and is left out for integers.
)",
    .rewrite = equal_by_order,
};

extern const Rule kIsNaN = {
    .name = "is-nan",
    .ops = "IsNaN",
    .summary = "Finds NaN as the value that differs from itself.",
    .details = R"(
    IsNaN(x)  ->  Not(Equal(x, x))
)",
    .rewrite = is_nan,
};

extern const Rule kIsInf = {
    .name = "is-inf",
    .ops = "IsInf",
    .summary = "Finds infinities with a comparison.",
    .details = R"(
    IsInf(x)  ->  Equal(Abs(x), inf)    or    Abs(x) > 3.4e38
)",
    .rewrite = is_inf,
};

}  // namespace onnxfit
