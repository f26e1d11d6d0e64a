#include <cmath>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr double kLargestExponent = 64;

/// By repeated squaring.
Val power(Val x, std::int64_t exponent) {
  if (exponent == 1) return x;
  const Val root = power(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

Replacement pow_multiply(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (!y.is_constant() || y.tensor().size() != 1) return {};
  const double exponent = y.number();
  if (exponent != std::trunc(exponent) || exponent == 0 || std::abs(exponent) > kLargestExponent) return {};
  if (exponent < 0 && !is_float(x.type())) return {};
  const Val result = power(exponent < 0 ? 1 / x : x, std::llabs(std::llround(exponent)));
  return y.rank() == 0 ? result : b.unsqueeze(result, axes_from(0, y.rank() - x.rank()));
}

Replacement pow_types(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (is_float(x.type())) {
    if (x.type() == y.type()) return {};
    if (is_integer(y.type()) && !y.range().within(integer_range(x.type()))) {
      b.assume("float-exact-integers", "integers that pass through a float are at most 2^24 in magnitude");
    }
    return b.pow(x, b.cast(y, x.type()));
  }
  b.assume("small-powers", "the powers of integers are at most 2^16 in magnitude");
  b.unsafe_in_fp16("An integer Pow is computed in floats.");
  const Val power = b.pow(b.cast(x, DataType::Float), b.cast(y, DataType::Float));
  // A whole power can come out a hair too small, and the Cast truncates.
  return b.cast(power * (1 + 0x1p-18), x.type());
}

Replacement pow_exp_log(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (!is_float(x.type()) || x.type() != y.type()) return {};
  if (x.is_constant() && x.range().min > 1 && std::isfinite(x.range().max)) return b.exp(y * b.log(x));

  const bool may_be_negative = x.range().min < 0;
  const Val magnitude = may_be_negative ? b.abs(x) : x;
  Val result = b.exp(y * b.log(magnitude));
  const bool is_ordinary = y.is_constant() && y.tensor().size() == 1 && std::isnormal(y.number());
  if (!is_ordinary) result = b.where(b.equal(y, 0) | b.equal(magnitude, 1), 1, result);
  if (!may_be_negative) return result;

  const Val one = b.scalar(1, x.type());
  const Val whole_sign = b.where(b.floor(y * 0.5) * 2 < y, -one, one);
  const Val sign = b.where(b.equal(b.floor(y), y), whole_sign, b.where(x > -INFINITY, NAN, one));
  return result * b.where(x < 0, sign, one);
}

}  // namespace

extern const Rule kPowMultiply = {
    .name = "pow-multiply",
    .ops = "Pow",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Multiplies out a power with a small whole exponent.",
    .details = R"(
    Pow(x, 2)   ->  x * x
    Pow(x, -3)  ->  (1 / x) * (1 / x) * (1 / x)
)",
    .rewrite = pow_multiply,
};

extern const Rule kPowTypes = {
    .name = "pow-types",
    .ops = "Pow",
    .fidelity = Fidelity::Conditional,
    .in_float32 = true,
    .summary = "Computes a power in one float type, where its operands are integers or differ in type.",
    .details = R"(
    Pow(x: float, n: int64)  ->  Pow(x, Cast<float>(n))

It assumes that an integer exponent is one that the float holds, and that a power of an integer is at most 2^16.
)",
    .rewrite = pow_types,
};

extern const Rule kPowExpLog = {
    .name = "pow-exp-log",
    .ops = "Pow",
    .fidelity = Fidelity::Approximate,
    .in_float32 = true,
    .summary = "Computes a power through Exp and Log, to within a relative error of 2e-5.",
    .details = R"(
    Pow(x, y)  ->  Exp(y * Log(Abs(x)))

Where nodes restore the sign for a negative x, and the 1 of `x^0` and `1^y`. -0 counts as 0.
)",
    .rewrite = pow_exp_log,
};

}  // namespace onnxfit
