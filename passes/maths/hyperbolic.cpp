#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// Squaring exp(x / 2) keeps it finite for as long as the result is.
Val cosine(Builder& b, Val x) {
  const Val root = b.exp(b.abs(x) * 0.5);
  return root * 0.5 * root + 0.5 / root / root;
}

/// log(x + sqrt(x^2 + 1)), with a large x taken out before it is squared.
Val inverse_sine(Builder& b, Val x) {
  const Val large = b.max(b.abs(x), 1);
  const Val small = b.min(b.abs(x), 1);
  return b.op("Sign", {x}) * (b.log(large) + b.log(small + b.sqrt(small * small + 1 / (large * large))));
}

Replacement hyperbolic(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (node.op() == "Cosh") return cosine(b, x);
  if (node.op() == "Sinh") return b.tanh(x) * cosine(b, x);
  if (node.op() == "Asinh") return inverse_sine(b, x);
  if (node.op() == "Acosh") return b.log(b.sqrt((x + 1) * 0.5) + b.sqrt((x - 1) * 0.5)) * 2;
  return b.log((1 + x) / (1 - x)) * 0.5;
}

}  // namespace

extern const Rule kHyperbolic = {
    .name = "hyperbolic",
    .ops = "Acosh Asinh Atanh Cosh Sinh",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes the hyperbolic functions with Exp, Log and Tanh.",
    .details = R"(
    Sinh(x)   ->  Tanh(x) * Cosh(x)
    Atanh(x)  ->  Log((1 + x) / (1 - x)) / 2

The forms do not overflow early. Near 0, the inverses are rounded as a number near 1 is.
)",
    .rewrite = hyperbolic,
};

}  // namespace onnxfit
