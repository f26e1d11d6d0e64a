// Arithmetic and the functions of one number.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/support/numbers.h"
#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

void describe_power(const Operands& in, Results& out) {
  describe_broadcast(in, out);
  out[0].type = in[0].type;
}

Int divisor(Int number) {
  require(number != 0, "it divides by zero");
  return number;
}

Int quotient(Int a, Int b) { return b == -1 ? wrapping_multiply(a, -1) : a / divisor(b); }
Int remainder(Int a, Int b) { return b == -1 ? 0 : a % divisor(b); }

/// Has the sign of `b`.
Int modulus(Int a, Int b) {
  const Int rest = remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Int power(Int base, Int exponent) {
  const double exact = std::pow(static_cast<double>(base), static_cast<double>(exponent));
  require(exponent >= 0 && std::abs(exact) < 0x1p31, "runtimes differ on such a power");
  return std::llround(exact);
}

TensorPtr compute_clip(const Operands& in, const Wanted& wanted) {
  if (!is_float(in[0].type)) {
    if (in.node.opset < 11) return nullptr;
    const Int low = in.has(1) ? integers_as(in, 1, {1})[0] : std::numeric_limits<Int>::min();
    const Int high = in.has(2) ? integers_as(in, 2, {1})[0] : std::numeric_limits<Int>::max();
    Ints values = integers_as(in, 0, wanted.dims);
    for (Int& value : values) value = std::min(std::max(value, low), high);
    return store(wanted, values);
  }
  const Range fallback = finite_range(in.node.opset < 11 ? DataType::Float : wanted.type);
  const double low = in.has(1) ? reals_as(in, 1, {1})[0] : in.real("min", fallback.min);
  const double high = in.has(2) ? reals_as(in, 2, {1})[0] : in.real("max", fallback.max);
  Reals values = reals_as(in, 0, wanted.dims);
  for (double& value : values) value = std::min(std::max(value, low), high);
  return store(wanted, values);
}

template <Range (*Combine)(const Range&, const Range&)>
Range of_all_inputs(const Operands& in, DataType) {
  Range result = in.range(0);
  for (std::size_t i = 1; i < in.count(); ++i) result = Combine(result, in.range(i));
  return result;
}

Range of_quotient(const Operands& in, DataType type) {
  Range divisor = in.range(1);
  if (is_integer(type) && divisor.min == 0) divisor = greatest(divisor, {1, 1});
  if (divisor.min <= 0 && divisor.max >= 0) return {};
  const Range exact = corners(in.range(0), divisor, [](double a, double b) { return a / b; });
  return stored(is_integer(type) ? through(exact, std::trunc) : exact, type);
}

Range of_remainder(const Operands& in, DataType type) {
  const double most = std::max(magnitude(in.range(1)).max - (is_integer(type) ? 1 : 0), 0.0);
  const Range sign_giver = in.range(in.integer("fmod", 0) != 0 ? 0 : 1);
  return {sign_giver.min >= 0 ? 0 : -most, sign_giver.max <= 0 ? 0 : most};
}

Range of_clip(const Operands& in, DataType type) {
  const auto limit = [&](std::size_t index, std::string_view attribute, double fallback) {
    if (in.has(index)) return in.range(index);
    const double value = in.real(attribute, fallback);
    return std::isnan(value) || !is_float(type) ? Range{fallback, fallback} : stored({value, value}, type);
  };
  const Range finite = is_plain(type) ? finite_range(type) : Range{};
  const Range clipped = least(greatest(in.range(0), limit(1, "min", -kInfinity)), limit(2, "max", kInfinity));
  // An omitted limit is the largest finite number, which some backends apply to an infinity and some do not.
  return {std::min(clipped.min, finite.max), std::max(clipped.max, finite.min)};
}

Dim follow_quotient(const Dim& a, const Dim& b) {
  if (at_most(0, a) && at_most(0, b)) return floor_quotient(a, b);
  return a.divided_by(b).value_or(unknown_integer());
}

Dim follow_remainder(const Dim& a, const Dim& b) {
  if (!at_most(0, a) || !at_most(0, b)) return unknown_integer();
  return as_size(subtract(a, multiply(floor_quotient(a, b), b)));
}

Dim opposite(const Dim& a) { return multiply(a, -1); }

Dim absolute(const Dim& a) { return at_most(0, a) ? a : larger(a, opposite(a)); }

TensorPtr compute_mod(const Operands& in, const Wanted& wanted) {
  if (in.integer("fmod", 0) == 0) return combined(in, wanted, nullptr, modulus);
  return combined(in, wanted, [](double a, double b) { return std::fmod(a, b); }, remainder);
}

TensorPtr compute_power(const Operands& in, const Wanted& wanted) {
  const auto real = [](double a, double b) { return std::pow(a, b); };
  return is_float(in[1].type) ? store(wanted, combined_reals(in, wanted, real)) : combined(in, wanted, real, power);
}

bool is_of_one_type(const Operands& in, const Wanted& wanted) {
  return wanted.type != DataType::UInt64 && !in.node.attribute("axis") && in[in.count() - 1].type == wanted.type &&
         in.count() <= 2;
}

double plus(double a, double b) { return a + b; }

TensorPtr compute_mean(const Operands& in, const Wanted& wanted) {
  Reals sums = combined_reals(in, wanted, plus);
  for (double& sum : sums) sum /= in.count();
  return store(wanted, sums);
}

/// For a function that never falls.
template <double (*Function)(double)>
Range of_rising(const Operands& in, DataType) {
  return through(in.range(0), Function);
}

}  // namespace

void define_elementwise(Registry& ops) {
  using In = const Operands&;
  ops.define("Add Sum Mean Sub Mul Div Mod Min Max", {.traits = kElementwise, .describe = describe_broadcast});
  ops.define("Add Sub Mul Neg", {.traits = kArithmetic | kRing | kMayOverflow, .always_folds = is_of_one_type});
  ops.define("Add Sum", {.compute = binary<plus, wrapping_add>});
  ops.define("Mean", {.compute = compute_mean});
  ops.define(
      "Add",
      {.range = [](In in, DataType type) { return stored(sum(in.range(0), in.range(1)), type, in.computes_size()); },
       .follow = pairwise<add>});
  ops.define("Sub", {.compute = binary<[](double a, double b) { return a - b; }, wrapping_subtract>,
                     .range =
                         [](In in, DataType type) {
                           return stored(sum(in.range(0), negated(in.range(1))), type, in.computes_size());
                         },
                     .follow = pairwise<subtract>});
  ops.define("Mul", {.compute = binary<[](double a, double b) { return a * b; }, wrapping_multiply>,
                     .range =
                         [](In in, DataType type) {
                           return stored(product(in.range(0), in.range(1)), type, in.computes_size());
                         },
                     .follow = pairwise<multiply>});
  ops.define("Div", {.traits = kArithmetic | kMayOverflow,
                     .compute = binary<[](double a, double b) { return a / b; }, quotient>,
                     .range = of_quotient,
                     .follow = pairwise<follow_quotient>});
  ops.define("Mod", {.traits = kArithmetic | kJumps,
                     .compute = compute_mod,
                     .range = of_remainder,
                     .follow = pairwise<follow_remainder>});
  ops.define("Pow", {.traits = kElementwise | kMayOverflow, .describe = describe_power, .compute = compute_power});
  ops.define("Min", {.traits = kSelects,
                     .compute = binary<real_min, [](Int a, Int b) { return std::min(a, b); }>,
                     .range = of_all_inputs<least>,
                     .follow = pairwise<minimum>});
  ops.define("Max", {.traits = kSelects,
                     .compute = binary<real_max, [](Int a, Int b) { return std::max(a, b); }>,
                     .range = of_all_inputs<greatest>,
                     .follow = pairwise<maximum>});

  ops.define(
      "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Clip Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish "
      "LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish "
      "Tan Tanh ThresholdedRelu",
      {.traits = kElementwise, .describe = same_shape});
  ops.define("PRelu", {.traits = kArithmetic | kMayOverflow, .describe = same_shape});
  ops.define("Shrink", {.traits = kMayOverflow});
  ops.define("Floor Ceil Round Sign Shrink ThresholdedRelu", {.traits = kJumps});
  ops.define("Neg", {.compute = unary<[](double x) { return -x; }, [](Int x) { return wrapping_subtract(0, x); }>,
                     .range = [](In in, DataType type) { return stored(negated(in.range(0)), type); },
                     .follow = each<opposite>});
  ops.define("Abs", {.traits = kArithmetic | kMayOverflow,
                     .compute = unary<std::fabs, [](Int x) { return x < 0 ? wrapping_subtract(0, x) : x; }>,
                     .range = [](In in, DataType type) { return stored(magnitude(in.range(0)), type); },
                     .follow = each<absolute>});
  ops.define("Relu",
             {.traits = kSelects,
              .compute = unary<[](double x) { return real_max(x, 0); }, [](Int x) { return std::max<Int>(x, 0); }>,
              .range = [](In in, DataType) { return greatest(in.range(0), {0, 0}); }});
  ops.define("Sign", {.traits = kSelects,
                      .compute = unary<[](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1, x); },
                                       [](Int x) { return std::clamp<Int>(x, -1, 1); }>,
                      .range = [](In in, DataType) {
                        return Range{in.range(0).min < 0 ? -1.0 : 0, in.range(0).max > 0 ? 1.0 : 0};
                      }});
  ops.define("Clip", {.traits = kSelects, .compute = compute_clip, .range = of_clip});
  ops.define("Floor", {.compute = unary<std::floor>, .range = of_rising<std::floor>});
  ops.define("Ceil", {.compute = unary<std::ceil>, .range = of_rising<std::ceil>});
  ops.define("Round", {.compute = unary<std::nearbyint>, .range = of_rising<std::nearbyint>});
  ops.define("Reciprocal", {.compute = unary<[](double x) { return 1 / x; }>});
  ops.define("Sqrt", {.compute = unary<std::sqrt>, .range = not_negative});
  ops.define("Exp", {.compute = unary<std::exp>, .range = not_negative});
  ops.define("Log", {.compute = unary<std::log>});
  ops.define("Erf", {.compute = unary<std::erf>, .range = between<-1, 1>});
  ops.define("Sigmoid", {.compute = unary<[](double x) { return 1 / (1 + std::exp(-x)); }>, .range = between<0, 1>});
  ops.define("HardSigmoid", {.range = between<0, 1>});
  ops.define("Softplus",
             {.compute = unary<[](double x) { return real_max(x, 0) + std::log1p(std::exp(-std::abs(x))); }>,
              .range = not_negative});
  ops.define("Softsign", {.compute = unary<[](double x) { return x / (1 + std::abs(x)); }>, .range = between<-1, 1>});
  ops.define("Sin", {.compute = unary<std::sin>, .range = between<-1, 1>});
  ops.define("Cos", {.compute = unary<std::cos>, .range = between<-1, 1>});
  ops.define("Tanh", {.compute = unary<std::tanh>, .range = between<-1, 1>});
  ops.define("Tan", {.compute = unary<std::tan>});
  ops.define("Asin", {.compute = unary<std::asin>});
  ops.define("Acos", {.compute = unary<std::acos>});
  ops.define("Atan", {.compute = unary<std::atan>});
  ops.define("Sinh", {.compute = unary<std::sinh>});
  ops.define("Cosh", {.compute = unary<std::cosh>});
  ops.define("Asinh", {.compute = unary<std::asinh>});
  ops.define("Acosh", {.compute = unary<std::acosh>});
  ops.define("Atanh", {.compute = unary<std::atanh>});
}

}  // namespace onnxfit::inference
