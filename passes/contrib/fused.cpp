// The layers that ONNX Runtime's optimizer fuses with an activation, a bias or a Transpose.
#include "passes/layers/matrices.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement fused_gelu(Builder& b, const Match& node) {
  const Val x = node.input(1) ? node.input(0) + node.input(1) : node.input(0);
  if (node.op() == "com.microsoft::QuickGelu") return b.op("Swish", {x}, {{"alpha", node.real("alpha", 1.702F)}});
  return b.op("Gelu", {x}, {{"approximate", std::string(node.op() == "com.microsoft::FastGelu" ? "tanh" : "none")}});
}

Val activate(Builder& b, const Match& node, Val x) {
  const std::string name = node.text("activation", "");
  const auto parameter = [&](std::size_t index) {
    const auto* values = node.node().get<std::vector<float>>("activation_params");
    if (!values || index >= values->size()) decline("its activation lacks a parameter");
    return (*values)[index];
  };
  if (name == "Relu" || name == "Tanh" || name == "Sigmoid") return b.op(Op::named(name), {x});
  if (name == "LeakyRelu") return b.op(Op::named(name), {x}, {{"alpha", parameter(0)}});
  if (name == "HardSigmoid") return b.op(Op::named(name), {x}, {{"alpha", parameter(0)}, {"beta", parameter(1)}});
  if (name == "Clip")
    return b.op(Op::named(name), {x, b.scalar(parameter(0), x.type()), b.scalar(parameter(1), x.type())});
  if (!name.empty()) decline(cat("its activation '", name, "' is not known"));
  return x;
}

Replacement fused_conv(Builder& b, const Match& node) {
  Attributes attributes = node.node().attributes;
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name.starts_with("activation"); });
  const Val sums = b.op("Conv", {node.input(0), node.input(1), node.input(2)}, attributes);
  return activate(b, node, node.input(3) ? sums + node.input(3) : sums);
}

Replacement fused_gemm(Builder& b, const Match& node) {
  Attributes linear;
  Attributes parameters;
  for (const Attribute& attribute : node.node().attributes) {
    constexpr std::string_view kPrefix = "activation_";
    if (attribute.name.starts_with(kPrefix))
      parameters.emplace_back(attribute.name.substr(kPrefix.size()), attribute.payload);
    if (!attribute.name.starts_with("activation")) linear.push_back(attribute);
  }
  const std::string name = node.text("activation");
  const auto known = split("Elu HardSigmoid LeakyRelu Relu Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu", ' ');
  if (std::ranges::count(known, name) == 0) decline(cat("its activation '", name, "' is not known"));
  return b.op(Op::named(name), {b.op("Gemm", node.inputs(), linear)}, parameters);
}

Replacement fused_bias(Builder& b, const Match& node) {
  if (node.is("com.microsoft::GemmFastGelu")) {
    const Val product = b.matmul(node.input(0), node.input(1));
    return b.op("Gelu", {node.input(2) ? product + node.input(2) : product}, {{"approximate", std::string("tanh")}});
  }
  const Val x = node.input(0) + node.input(1);
  if (node.is("com.microsoft::BiasAdd")) return x + node.input(2);
  const Val half = b.dim(x, -1) / 2;
  return b.slice(x, -1, 0, half) * b.op("Gelu", {b.slice(x, -1, half)});
}

/// The layers of diffusion models, which have their channels last.
Replacement fused_image_layer(Builder& b, const Match& node) {
  const auto channels_first = [&](Val x) { return b.move_axis(x, -1, 1); };
  Val x = node.input(0);
  if (node.is("com.microsoft::NhwcConv")) {
    const Vals inputs = {channels_first(x), channels_first(node.input(1)), node.input(2)};
    return b.move_axis(b.op("Conv", inputs, node.node().attributes), 1, -1);
  }
  const bool last = node.integer("channels_last", 1) != 0;
  if (const Val skip = node.input(3))
    x = x + (skip.rank() == 2 ? b.unsqueeze(skip, last ? Ints{1, 2} : Ints{2, 3}) : skip);
  if (node.input(4)) x = x + b.place(node.input(4), 0, last ? 1 : 3);
  Val y = b.op("GroupNormalization",
               {last ? channels_first(x) : x, b.cast(node.input(1), x.type()), b.cast(node.input(2), x.type())},
               {{"num_groups", node.integer("groups")}, {"epsilon", node.real("epsilon", 1e-5F)}});
  if (node.integer("activation") != 0) y = y * b.sigmoid(y);
  return {last ? b.move_axis(y, 1, -1) : y, x};
}

Replacement fused_matmul(Builder& b, const Match& node) {
  const auto operand = [&](Val x, std::string_view side) {
    if (x.rank() < 2) return x;
    if (node.integer(cat("transBatch", side), 0) != 0) x = b.move_axis(x, 0, -2);
    return node.integer(cat("trans", side), 0) != 0 ? b.move_axis(x, -1, -2) : x;
  };
  return scaled_matmul(b, operand(node.input(0), "A"), operand(node.input(1), "B"), node.real("alpha", 1));
}

}  // namespace

extern const Rule kFusedGelu = {
    .name = "fused-gelu",
    .ops = "com.microsoft::BiasGelu com.microsoft::FastGelu com.microsoft::Gelu com.microsoft::QuickGelu",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes = "alpha",
    .summary = "Turns ONNX Runtime's own Gelu ops into the standard one.",
    .details = R"(
    BiasGelu(x, bias)  ->  Gelu(x + bias)
    FastGelu(x, bias)  ->  Gelu<tanh>(x + bias)
    QuickGelu(x)       ->  Swish<alpha=1.702>(x)
)",
    .rewrite = fused_gelu,
};

extern const Rule kFusedConv = {
    .name = "fused-conv",
    .ops = "com.microsoft::FusedConv",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 4,
    .attributes = "activation activation_params auto_pad dilations group kernel_shape pads strides",
    .summary = "Takes ONNX Runtime's FusedConv apart.",
    .details = R"(
    FusedConv<activation="Relu">(x, w, bias, z)  ->  Relu(Conv(x, w, bias) + z)
)",
    .rewrite = fused_conv,
};

extern const Rule kFusedGemm = {
    .name = "fused-gemm",
    .ops = "com.microsoft::FusedGemm",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 3,
    .attributes = "activation activation_alpha activation_beta activation_gamma alpha beta transA transB",
    .summary = "Takes ONNX Runtime's FusedGemm apart.",
    .details = R"(
    FusedGemm<activation="Relu">(a, b, c)  ->  Relu(Gemm(a, b, c))
)",
    .rewrite = fused_gemm,
};

extern const Rule kFusedBias = {
    .name = "fused-bias",
    .ops = "com.microsoft::BiasAdd com.microsoft::BiasSplitGelu com.microsoft::GemmFastGelu",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 3,
    .summary = "Takes apart the ops in which ONNX Runtime's optimizer for GPUs adds a bias.",
    .details = R"(
    BiasAdd(x, bias, skip)    ->  x + bias + skip
    BiasSplitGelu(x, bias)    ->  the first half of (x + bias) * Gelu(its second half)
    GemmFastGelu(x, w, bias)  ->  Gelu<tanh>(MatMul(x, w) + bias)
)",
    .rewrite = fused_bias,
};

extern const Rule kFusedImageLayer = {
    .name = "fused-image-layer",
    .ops = "com.microsoft::GroupNorm com.microsoft::NhwcConv com.microsoft::SkipGroupNorm",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 5,
    .attributes = "activation auto_pad channels_last dilations epsilon group groups kernel_shape pads strides",
    .summary = "Turns ONNX Runtime's layers for diffusion models, which have their channels last, into the standard's.",
    .details = R"(
    NhwcConv(x, w, bias)                              ->  Transpose(Conv(Transpose(x), Transpose(w), bias))
    GroupNorm<activation=1>(x, gamma, beta)           ->  Transpose(Swish(GroupNormalization(Transpose(x), gamma, beta)))
    SkipGroupNorm(x, gamma, beta, skip, bias)         ->  the same of x + skip + bias
)",
    .rewrite = fused_image_layer,
};

extern const Rule kFusedMatMul = {
    .name = "fused-matmul",
    .ops = "com.microsoft::FusedMatMul com.microsoft::TransposeMatMul",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 2,
    .attributes = "alpha transA transB transBatchA transBatchB",
    .summary = "Takes ONNX Runtime's FusedMatMul apart.",
    .details = R"(
    FusedMatMul<transB=1, alpha>(a, b)  ->  MatMul(a, Transpose(b)) * alpha
)",
    .rewrite = fused_matmul,
};

}  // namespace onnxfit
