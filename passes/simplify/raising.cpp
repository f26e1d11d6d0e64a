// Ops that an exporter has spelled out. A backend has one kernel for each, and keeps its steps from overflowing.
#include <cmath>
#include <numbers>

#include "opset/schema.h"
#include "passes/simplify/patterns.h"

namespace onnxfit {
namespace {

/// `x`, if the value is `x + number`.
Val less(Val sum, double number) {
  const auto add = source_of(sum, "Add");
  const WithWeight parts = add ? with_weight(*add) : WithWeight{};
  return parts.x && is_about(single_number(parts.weight, parts.x), number) ? parts.x : Val();
}

/// `x`, if the value is `x * number` or `x / (1 / number)`.
Val unscaled(Val product, double number) {
  const auto node = source_of(product, "Mul Div");
  const Val x = node ? with_weight(*node).x : Val();
  if (!x) return {};
  const Product parts = Product::of(product, x);
  return parts.has({x}) && is_about(parts.scale, number) ? x : Val();
}

/// The mean over the last axes of something, which keeps those axes.
struct Mean {
  Val of;
  int first_axis = 0;
};

Mean as_mean(Val x) {
  const auto node = source_of(x, "ReduceMean");
  if (!node || node->integer("keepdims") == 0) return {};
  Ints axes = parameter_ints(node->node(), "axes").value_or(Ints{});
  for (std::int64_t& axis : axes) axis = x.axis(axis);
  std::ranges::sort(axes);
  return !axes.empty() && axes == axes_from(axes[0], x.rank()) ? Mean{node->input(0), static_cast<int>(axes[0])}
                                                               : Mean{};
}

/// `x`, if the value is `1 / x`.
Val inverted(Val y) {
  const auto node = source_of(y, "Reciprocal Div");
  if (!node || node->is("Reciprocal")) return node ? node->input(0) : Val();
  return single_number(node->input(0), node->input(1)) == 1 ? node->input(1) : Val();
}

/// `x / divisor` as a normalization, if the divisor is the root of the mean square of `x`.
Val normalized(Builder& b, Val x, Val divisor) {
  const auto root = divisor ? source_of(divisor, "Sqrt") : std::nullopt;
  const auto sum = root ? source_of(root->input(0), "Add") : std::nullopt;
  const WithWeight parts = sum ? with_weight(*sum) : WithWeight{};
  const std::optional<double> epsilon = parts.x ? single_number(parts.weight, parts.x) : std::nullopt;
  const Mean variance = epsilon ? as_mean(parts.x) : Mean{};
  // The ops take their means in float32.
  if (!variance.of || x.type() == DataType::Double) return {};
  if (const Product square = Product::of(variance.of, x); !square.has({x, x}) || square.scale != 1) return {};

  const Val sizes = b.dims(x, variance.first_axis, x.rank());
  const Val ones = b.expand(b.scalar(1, x.type()), {sizes});
  const Attributes attributes = {{"axis", variance.first_axis - x.rank()}, {"epsilon", *epsilon}};
  const auto centred = source_of(x, "Sub");
  const Mean mean = centred ? as_mean(centred->input(1)) : Mean{};
  if (mean.of && mean.of.value() == centred->input(0).value() && mean.first_axis == variance.first_axis)
    return b.op("LayerNormalization", {mean.of, ones, b.expand(b.scalar(0, x.type()), {sizes})}, attributes);
  return b.op("RMSNormalization", {x, ones}, attributes);
}

Replacement raise_norm(Builder& b, const Match& node) {
  for (const int i : {0, 1}) {
    const Val other = node.input(1 - i);
    const Val divisor = node.is("Mul") ? inverted(other) : i == 0 ? other : Val();
    if (const Val result = normalized(b, node.input(i), divisor)) return result;
  }
  return {};
}

/// `x`, if the value is `x + 0.044715 * x^3`.
Val under_cubic(Val sum) {
  const auto add = sum ? source_of(sum, "Add") : std::nullopt;
  for (int i = 0; add && i < 2; ++i) {
    const Val x = add->input(i);
    const Product cubic = Product::of(add->input(1 - i), x);
    if (cubic.has({x, x, x}) && is_about(cubic.scale, 0.044715)) return x;
  }
  return {};
}

/// Whether the node computes `scale * x * gate`.
bool is_gated(const Match& node, Val x, Val gate, double scale) {
  const Product product = Product::of(node, x);
  return product.has({x, gate}) && is_about(product.scale, scale);
}

Replacement raise_gelu(Builder& b, const Match& node) {
  for (const Val gate : Product::of(node).factors) {
    // The gate is 1 + f, or 0.5 + 0.5 * f.
    const Val half = less(gate, 0.5);
    const Val step = half ? unscaled(half, 0.5) : less(gate, 1);
    const auto curve = step ? source_of(step, "Erf Tanh") : std::nullopt;
    if (!curve || gate.type() == DataType::Double) continue;
    const Val x = curve->is("Erf") ? unscaled(curve->input(0), 1 / std::numbers::sqrt2)
                                   : under_cubic(unscaled(curve->input(0), std::sqrt(2 / std::numbers::pi)));
    if (!x || !is_gated(node, x, gate, half ? 1 : 0.5)) continue;
    return b.op("Gelu", {x}, curve->is("Erf") ? Attributes{} : Attributes{{"approximate", std::string("tanh")}});
  }
  return {};
}

/// `x`, if the value is `Clip(x + 3, 0, 6)`.
Val under_ramp(Val ramp) {
  const auto clip = source_of(ramp, "Clip");
  const auto has_bound = [&](std::string_view name, int index, double number) {
    return clip->has(name) ? clip->real(name) == number : clip->input(index).is(number);
  };
  return clip && has_bound("min", 1, 0) && has_bound("max", 2, 6) ? less(clip->input(0), 3) : Val();
}

Replacement raise_hard_swish(Builder& b, const Match& node) {
  const Product product = Product::of(node);
  for (const Val gate : product.factors) {
    const auto sigmoid = source_of(gate, "HardSigmoid");
    const bool is_usual = sigmoid && is_about(sigmoid->real("alpha"), 1.0 / 6) && sigmoid->real("beta") == 0.5;
    const Val x = is_usual ? sigmoid->input(0) : under_ramp(gate);
    if (!x || (x.type() != DataType::Float && !is_half(x.type()))) continue;
    const auto hard_sigmoid = [&] { return b.op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}}); };
    if (is_gated(node, x, gate, is_usual ? 1 : 1.0 / 6))
      return is_usual || b.choose(2) == 0 ? b.op("HardSwish", {x}) : x * hard_sigmoid();
    if (!is_usual && product.has({gate}) && is_about(product.scale, 1.0 / 6)) return hard_sigmoid();
  }
  return {};
}

}  // namespace

extern const Rule kRaiseNorm = {
    .name = "raise-norm",
    .ops = "Div Mul",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Makes a LayerNormalization or an RMSNormalization of its steps.",
    .details = R"(
    d / Sqrt(ReduceMean(d * d) + e), with d = x - ReduceMean(x)  ->  LayerNormalization(x, 1, 0)
    x * (1 / Sqrt(ReduceMean(x * x) + e))                        ->  RMSNormalization(x, 1)
`fuse-affine` then folds the scale and the bias into it.
)",
    .rewrite = raise_norm,
};

extern const Rule kRaiseGelu = {
    .name = "raise-gelu",
    .ops = "Div Mul",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Makes a Gelu of its steps, with Erf or with Tanh.",
    .details = R"(
    0.5 * x * (1 + Erf(x / 1.4142135))  ->  Gelu(x)
)",
    .rewrite = raise_gelu,
};

extern const Rule kRaiseHardSwish = {
    .name = "raise-hard-swish",
    .ops = "Div Mul",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Simplify,
    .summary = "Makes a HardSwish or a HardSigmoid of its steps.",
    .details = R"(
    x * Clip(x + 3, 0, 6) / 6  ->  HardSwish(x), or else x * HardSigmoid(x)
)",
    .rewrite = raise_hard_swish,
};

}  // namespace onnxfit
