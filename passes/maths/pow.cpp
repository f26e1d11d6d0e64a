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

}  // namespace onnxfit
