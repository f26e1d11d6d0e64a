// Negation, magnitude, sign and reciprocal, mostly for integers.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement negate(Builder& /*b*/, const Match& node) { return node.input(0) * -1; }

Replacement absolute(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (!is_integer(x.type())) return b.relu(x) + b.relu(-x);
  return x.range().min >= 0 ? x : b.where(x < 0, 0 - x, x);
}

Replacement sign(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return b.where(x > 0, 1, x.range().min >= 0 ? x : b.where(x < 0, -1, x));
}

Replacement reciprocal(Builder& /*b*/, const Match& node) { return 1 / node.input(0); }

}  // namespace

extern const Rule kNeg = {
    .name = "neg",
    .ops = "Neg",
    .summary = "Multiplies by -1.",
    .details = R"(
    Neg(x)  ->  x * -1
)",
    .rewrite = negate,
};

extern const Rule kAbs = {
    .name = "abs",
    .ops = "Abs",
    .summary = "Negates the negative elements.",
    .details = R"(
    Abs(x)  ->  Where(x < 0, 0 - x, x)

For floats it is `Relu(x) + Relu(-x)`.
)",
    .rewrite = absolute,
};

extern const Rule kSign = {
    .name = "sign",
    .ops = "Sign",
    .summary = "Finds the sign by comparing with zero.",
    .details = R"(
    Sign(x)  ->  Where(x > 0, 1, Where(x < 0, -1, x))
)",
    .rewrite = sign,
};

extern const Rule kReciprocal = {
    .name = "reciprocal",
    .ops = "Reciprocal",
    .fidelity = Fidelity::Rounding,
    .summary = "Divides 1 by x.",
    .details = R"(
    Reciprocal(x)  ->  1 / x
)",
    .rewrite = reciprocal,
};

}  // namespace onnxfit
