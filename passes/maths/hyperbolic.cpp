#include "passes/maths/log1p.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// Squaring exp(x / 2) keeps it finite for as long as the result is.
Val cosine(Builder& b, Val x) {
  const Val root = b.exp(b.abs(x) * 0.5);
  return root * 0.5 * root + 0.5 / root / root;
}

/// log(x + sqrt(x^2 + 1)) for an x that is not negative, with a large x taken out before it is squared.
Val inverse_sine(Builder& b, Val x) {
  const Val large = b.max(x, 1);
  const Val small = b.min(x, 1);
  const Val ratio = small / large;
  const Val square = ratio * ratio;
  return b.log(large) + log1p(b, small + square / (1 + b.sqrt(1 + square)));
}

Replacement hyperbolic(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (node.op() == "Cosh") return cosine(b, x);
  if (node.op() == "Sinh") return b.tanh(x) * cosine(b, x);
  if (node.op() == "Asinh") return b.op("Sign", {x}) * inverse_sine(b, b.abs(x));
  if (node.op() == "Acosh") return inverse_sine(b, b.sqrt((x - 1) * 0.5)) * 2;
  return (log1p(b, x) - log1p(b, -x)) * 0.5;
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
    Atanh(x)  ->  (Log(1 + x) - Log(1 - x)) / 2

The forms do not overflow early, and keep their relative accuracy near 0.
)",
    .rewrite = hyperbolic,
};

}  // namespace onnxfit
