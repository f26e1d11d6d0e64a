#include <cmath>

#include "rewrite/builder.h"
#include "rewrite/carriers.h"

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

Replacement sqrt_as_pow(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (x.range().min == -INFINITY) b.assume("finite-values", "the values whose square root is taken are finite");
  return b.pow(x, 0.5);
}

/// The nearest whole root, less 1 if its square is too large. Dividing cannot overflow, as squaring could.
Val integer_root(Builder& b, Val x) {
  const Val nearest = b.cast(b.sqrt(b.cast(x, DataType::Float)) + 0.5, x.type());
  return nearest - b.cast(nearest > x / b.max(nearest, 1), x.type());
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
  const auto is_whole = [](double exponent) { return exponent == std::trunc(exponent); };
  const bool is_root = y.is(0.5) && y.rank() <= x.rank();
  if (is_float(y.type()) && !y.is_constant()) {
    b.assume("whole-exponents", "the exponents of integers are whole numbers");
  } else if (is_float(y.type()) && !is_root && !std::ranges::all_of(y.tensor().reals(), is_whole)) {
    decline("a float cannot tell where a fractional power of an integer is truncated");
  }
  b.assume("small-powers", "the powers of integers, and their exponents, are at most 2^16 in magnitude");
  needs_float32(b, "An integer Pow is computed in floats.");
  if (is_root) return integer_root(b, x);
  const Val power = b.pow(b.cast(x, DataType::Float), b.cast(y, DataType::Float));
  // A whole power can come out a hair too small, and the Cast truncates.
  return b.cast(power * (1 + 0x1p-18), x.type());
}

/// What a negative base does to the power of its magnitude. Only constants are chosen between, so no NaN can leak.
Val with_sign(Builder& b, Val power, Val x, Val y) {
  const Val one = b.scalar(1, x.type());
  const Val negative = x < 0;
  const Val whole = b.equal(b.floor(y), y);
  const Val odd = whole & (b.floor(y * 0.5) * 2 < y);
  if (!odd.is(0)) power = power * b.where(negative & odd, -1, one);
  return whole.is(1) ? power : power * b.where(negative & (x > -INFINITY) & ~whole, NAN, one);
}

Replacement pow_exp_log(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val y = node.input(1);
  if (!is_float(x.type()) || x.type() != y.type()) return {};
  if (x.is_constant() && x.range().min > 1 && std::isfinite(x.range().max)) return b.exp(y * b.log(x));

  const bool may_be_negative = x.range().min < 0;
  const Val magnitude = may_be_negative ? b.abs(x) : x;
  const auto raised = [&](Val base) { return b.exp(y * b.log(base)); };
  const bool is_ordinary = y.is_constant() && y.tensor().size() == 1 && std::isnormal(y.number());
  // Adding 1 to the base keeps 0^0 from being NaN, even on the side that is not chosen.
  const Val zeroth = b.equal(y, 0);
  const Val power = is_ordinary
                        ? raised(magnitude)
                        : b.where(zeroth | b.equal(magnitude, 1), 1, raised(magnitude + b.cast(zeroth, x.type())));
  return may_be_negative ? with_sign(b, power, x, y) : power;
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

extern const Rule kSqrtAsPow = {
    .name = "sqrt-as-pow",
    .ops = "Sqrt",
    .fidelity = Fidelity::Conditional,
    .summary = "Takes a square root as a power.",
    .details = R"(
    Sqrt(x)  ->  Pow(x, 0.5)

The two differ only for -inf. Unless that is ruled out, it assumes that x is finite.
)",
    .rewrite = sqrt_as_pow,
};

extern const Rule kPowTypes = {
    .name = "pow-types",
    .ops = "Pow",
    .fidelity = Fidelity::Conditional,
    .in_float32 = true,
    .summary = "Computes a power in one float type, where its operands are integers or differ in type.",
    .details = R"(
    Pow(x: float, n: int64)  ->  Pow(x, Cast<float>(n))

It assumes that an integer exponent is one that the float holds, and that a power of an integer is at most 2^16. An
integer's exponent must be a whole number, which is assumed of one that is not constant, or else 0.5.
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
