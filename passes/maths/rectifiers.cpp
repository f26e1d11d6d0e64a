// Activations that are one function above zero and another below.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement relu(Builder& b, const Match& node) { return b.max(node.input(0), 0); }

Replacement leaky_relu(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val slope = node.op() == "PRelu" ? node.input(1) : b.scalar(node.real("alpha"), x.type());
  return b.where(x < 0, x * slope, x);
}

Replacement exponential_unit(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const double alpha = node.real("alpha");
  if (node.op() == "Selu") return b.op("Elu", {x}, {{"alpha", alpha}}) * node.real("gamma");
  const double scale = node.op() == "Celu" ? alpha : 1;
  return b.relu(x) + (b.exp(b.relu(-x) / -scale) - 1) * alpha;
}

Replacement thresholded_relu(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return b.where(x > node.real("alpha"), x, 0);
}

Replacement shrink(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (!is_float(x.type())) return {};
  const double lambda = node.real("lambd");
  const double bias = node.real("bias");
  return b.where(x < -lambda, x + bias, b.where(x > lambda, x - bias, 0));
}

}  // namespace

extern const Rule kRelu = {
    .name = "relu",
    .ops = "Relu",
    .summary = "Takes the larger of x and 0, where Relu refuses integers.",
    .details = R"(
    Relu(x)  ->  Max(x, 0)
)",
    .rewrite = relu,
};

extern const Rule kLeakyRelu = {
    .name = "leaky-relu",
    .ops = "LeakyRelu PRelu",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Scales the negative elements with Where.",
    .details = R"(
    PRelu(x, slope)  ->  Where(x < 0, x * slope, x)
)",
    .rewrite = leaky_relu,
};

extern const Rule kExponentialUnit = {
    .name = "exponential-unit",
    .ops = "Celu Elu Selu",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes Celu and Elu out, and Selu as a scaled Elu.",
    .details = R"(
    Celu(x)  ->  Relu(x) + alpha * (Exp(-Relu(-x) / alpha) - 1)
    Selu(x)  ->  gamma * Elu(x)
)",
    .rewrite = exponential_unit,
};

extern const Rule kThresholdedRelu = {
    .name = "thresholded-relu",
    .ops = "ThresholdedRelu",
    .in_float32 = true,
    .summary = "Keeps the elements above the threshold with Where.",
    .details = R"(
    ThresholdedRelu(x)  ->  Where(x > alpha, x, 0)
)",
    .rewrite = thresholded_relu,
};

extern const Rule kShrink = {
    .name = "shrink",
    .ops = "Shrink",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Writes Shrink of floats with Where.",
    .details = R"(
    Shrink(x)  ->  Where(x < -lambd, x + bias, Where(x > lambd, x - bias, 0))
)",
    .rewrite = shrink,
};

}  // namespace onnxfit
