// The QOperator format, whose ops read and write levels, as DequantizeLinear, a float op and QuantizeLinear.
#include <algorithm>

#include "passes/quantization/levels.h"

namespace onnxfit {

extern const Rule kQOperator;

namespace {

/// The operand whose levels are this input, and whose scale and zero point are the next two.
Val real_operand(Builder& b, const Match& node, std::size_t index, std::int64_t axis = 0) {
  return dequantize(b, node.input(index), node.input(index + 1), node.input(index + 2), axis);
}

/// The result, on the grid whose scale is this input.
Val quantized_result(Builder& b, const Match& node, Val y, std::size_t scale) {
  return quantize(b, y, node.input(scale), node.input(scale + 1), node.output().type);
}

/// A layer's int32 bias counts in the steps of its products.
Val real_bias(Builder& b, Val bias, Val scale) {
  if (!bias) return {};
  const bool is_list = bias.rank() == 1 && (scale.rank() == 0 || scale.dim(0) == 1 || scale.dim(0) == bias.dim(0));
  return is_list ? dequantize(b, bias, scale, {}) : b.cast(bias, DataType::Float) * scale;
}

/// An op that slides a window, on images that may have their channels last.
Val on_images(Builder& b, const Match& node, Op op, Vals inputs) {
  Attributes attributes = node.node().attributes;
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "channels_last"; });
  if (node.integer("channels_last", 0) == 0) return b.op(op, inputs, attributes);
  inputs[0] = b.move_axis(inputs[0], -1, 1);
  return b.move_axis(b.op(op, inputs, attributes), 1, -1);
}

Val qlinear_layer(Builder& b, const Match& node) {
  const Val x = real_operand(b, node, 0, node.is("QLinearMatMul") ? -2 : 1);
  if (node.is("QLinearMatMul")) return b.matmul(x, real_operand(b, node, 3, -1));
  return on_images(b, node, "Conv",
                   {x, real_operand(b, node, 3), real_bias(b, node.input(8), node.input(1) * node.input(4))});
}

Val qlinear_gemm(Builder& b, const Match& node) {
  const double alpha = node.real("alpha", 1);
  const std::int64_t transposed = node.integer("transB", 0);
  const Val y = b.op("Gemm",
                     {real_operand(b, node, 0), real_operand(b, node, 3, transposed != 0 ? 0 : 1),
                      real_bias(b, node.input(6), node.input(1) * node.input(4) * alpha)},
                     {{"alpha", alpha}, {"transA", node.integer("transA", 0)}, {"transB", transposed}});
  return node.input(8) ? quantized_result(b, node, y, 7) : y;
}

Val qlinear_unary(Builder& b, const Match& node) {
  const Val x = real_operand(b, node, 0);
  if (node.is("com.microsoft::QLinearSigmoid")) return b.sigmoid(x);
  if (node.is("com.microsoft::QLinearLeakyRelu")) return b.op("LeakyRelu", {x}, {{"alpha", node.real("alpha", 0.01F)}});
  if (node.is("com.microsoft::QLinearAveragePool")) return on_images(b, node, "AveragePool", {x});
  if (node.is("com.microsoft::QLinearGlobalAveragePool")) return on_images(b, node, "GlobalAveragePool", {x});
  // Before opset 13, Softmax takes all the axes from this one on together.
  const Attributes axis = {{"axis", node.integer("axis", -1)}};
  return node.integer("opset") < 13 ? b.op_at(11, "Softmax", {x}, axis) : b.op("Softmax", {x}, axis);
}

/// Whether its scales are floats, and they and the zero points are constant.
bool has_fixed_grids(const Match& node) {
  return std::ranges::all_of(std::array{1, 4, 6}, [&](int scale) {
    return node.input(scale).type() == DataType::Float && node.input(scale).is_constant() &&
           node.input(scale + 1).is_constant();
  });
}

Replacement qoperator(Builder& b, const Match& node) {
  // No backend fuses those whose grids vary, and rule qlinear keeps their sums exact.
  if (node.is("QLinearConv QLinearMatMul") && !has_fixed_grids(node)) return {};
  if (node.is("QLinearConv QLinearMatMul com.microsoft::QLinearConv"))
    return quantized_result(b, node, qlinear_layer(b, node), 6);
  if (node.is("com.microsoft::QGemm")) return qlinear_gemm(b, node);
  if (node.is("com.microsoft::QLinearAdd com.microsoft::QLinearMul")) {
    const Vals operands = {real_operand(b, node, 0), real_operand(b, node, 3)};
    return quantized_result(b, node,
                            node.is("com.microsoft::QLinearAdd") ? b.op("Add", operands) : b.op("Mul", operands), 6);
  }
  if (node.is("com.microsoft::QLinearWhere"))
    return quantized_result(b, node, b.op("Where", {node.input(0), real_operand(b, node, 1), real_operand(b, node, 4)}),
                            7);
  if (node.is("com.microsoft::QLinearConcat")) {
    Vals parts;
    for (std::size_t i = 2; i < node.inputs().size(); i += 3) parts.push_back(real_operand(b, node, i));
    return quantized_result(b, node, b.concat(parts, node.integer("axis")), 0);
  }
  return quantized_result(b, node, qlinear_unary(b, node), 3);
}

}  // namespace

extern const Rule kQOperator = {
    .name = "qoperator",
    .ops =
        "QLinearConv QLinearMatMul com.microsoft::QGemm com.microsoft::QLinearAdd com.microsoft::QLinearAveragePool "
        "com.microsoft::QLinearConcat com.microsoft::QLinearConv com.microsoft::QLinearGlobalAveragePool "
        "com.microsoft::QLinearLeakyRelu com.microsoft::QLinearMul com.microsoft::QLinearSigmoid "
        "com.microsoft::QLinearSoftmax com.microsoft::QLinearWhere",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Model,
    .inputs = std::numeric_limits<std::size_t>::max(),
    .attributes =
        "alpha auto_pad axis ceil_mode channels_last count_include_pad dilations group kernel_shape opset pads "
        "strides transA transB",
    .summary =
        "Turns the QOperator format into DequantizeLinear, a float op and QuantizeLinear, which backends fuse again.",
    .details = R"(
    QLinearConv(x, w, bias)  ->  QuantizeLinear(Conv(DequantizeLinear(x), DequantizeLinear(w), DequantizeLinear(bias)))

A result that lies halfway between two levels may go to the other one.
)",
    .rewrite = qoperator,
    .edit = rewrite_refused<kQOperator>,
};

}  // namespace onnxfit
