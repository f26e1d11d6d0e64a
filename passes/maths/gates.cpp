// Activations of the form x * gate(x), and the gates.
#include <cmath>
#include <numbers>

#include "passes/maths/log1p.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement gelu(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (node.text("approximate") == "none") return x * (b.op("Erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
  return x * (b.tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1) * 0.5;
}

Replacement swish(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return x * b.sigmoid(x * node.real("alpha"));
}

Replacement mish(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return x * b.tanh(b.op("Softplus", {x}));
}

Replacement hard_swish(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return x * b.op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}});
}

Replacement hard_sigmoid(Builder& b, const Match& node) {
  const Val line = node.input(0) * node.real("alpha") + node.real("beta");
  return b.clip(line, 0, 1);
}

Replacement softplus(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return b.relu(x) + log1p(b, b.exp(-b.abs(x)));
}

Replacement softsign(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return x / (1 + b.abs(x));
}

}  // namespace

extern const Rule kGelu = {
    .name = "gelu",
    .ops = "Gelu",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes Gelu out, in the form that backends fuse.",
    .details = R"(
    Gelu(x)        ->  x * (Erf(x / sqrt(2)) + 1) * 0.5
    Gelu<tanh>(x)  ->  x * (Tanh((x + 0.044715 x^3) * sqrt(2 / pi)) + 1) * 0.5
)",
    .rewrite = gelu,
};

extern const Rule kSwish = {
    .name = "swish",
    .ops = "Swish",
    .fidelity = Fidelity::Rounding,
    .summary = "Writes Swish out.",
    .details = R"(
    Swish(x)  ->  x * Sigmoid(alpha * x)
)",
    .rewrite = swish,
};

extern const Rule kMish = {
    .name = "mish",
    .ops = "Mish",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes Mish out.",
    .details = R"(
    Mish(x)  ->  x * Tanh(Softplus(x))
)",
    .rewrite = mish,
};

extern const Rule kHardSwish = {
    .name = "hard-swish",
    .ops = "HardSwish",
    .fidelity = Fidelity::Rounding,
    .summary = "Writes HardSwish out.",
    .details = R"(
    HardSwish(x)  ->  x * HardSigmoid<alpha=1/6, beta=0.5>(x)
)",
    .rewrite = hard_swish,
};

extern const Rule kHardSigmoid = {
    .name = "hard-sigmoid",
    .ops = "HardSigmoid",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Clips a line.",
    .details = R"(
    HardSigmoid(x)  ->  Clip(alpha * x + beta, 0, 1)
)",
    .rewrite = hard_sigmoid,
};

extern const Rule kSoftplus = {
    .name = "softplus",
    .ops = "Softplus",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes Softplus out, in a form that neither overflows nor loses its tail.",
    .details = R"(
    e = Exp(-Abs(x))
    Softplus(x)  ->  Relu(x) + Log(1 + e) + (e - ((1 + e) - 1))

The last term restores what `1 + e` rounds off, which is all of `e` below x = -17.
)",
    .rewrite = softplus,
};

extern const Rule kSoftsign = {
    .name = "softsign",
    .ops = "Softsign",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes Softsign out.",
    .details = R"(
    Softsign(x)  ->  x / (1 + Abs(x))
)",
    .rewrite = softsign,
};

}  // namespace onnxfit
