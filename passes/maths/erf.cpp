#include <array>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

// A minimax fit of atanh(erf(x)) / x in x^2, from the highest power down. It grows without bound, so tanh saturates
// as erf does, and neither a clamp nor the sign of x is needed.
constexpr std::array kCoefficients = {1.58960077e-07,  -5.9856884e-06, 8.97125719e-05, -0.000625719549,
                                      -0.000184383724, 0.102765478,    1.1283797};

Replacement erf_tanh(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (!is_float(x.type())) return {};
  b.unsafe_in_fp16("The polynomial that replaces Erf is accurate to only about 1e-2 in float16.");
  const Val square = x * x;
  Val sum = b.scalar(kCoefficients[0], x.type());
  for (std::size_t i = 1; i < kCoefficients.size(); ++i) sum = sum * square + kCoefficients[i];
  return b.tanh(x * sum);
}

}  // namespace

extern const Rule kErf = {
    .name = "erf",
    .ops = "Erf",
    .fidelity = Fidelity::Approximate,
    .in_float32 = true,
    .summary = "Computes Erf as the tanh of a polynomial, to within 3e-7.",
    .details = R"(
    Erf(x)  ->  Tanh(x * P(x * x))

P has degree 6. The bound is absolute, holds for every x, and is that of float32 even for doubles.
)",
    .rewrite = erf_tanh,
};

}  // namespace onnxfit
