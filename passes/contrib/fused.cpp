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

extern const Rule kFusedMatMul = {
    .name = "fused-matmul",
    .ops = "com.microsoft::FusedMatMul",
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
