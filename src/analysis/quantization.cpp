#include "analysis/quantization.h"

namespace onnxfit {
namespace {

/// Which input is the scale of the grid. The zero point is the next.
std::optional<std::size_t> scale_position(const Node& node) {
  if (node.is("com.microsoft::QLinearConcat")) return 0;
  if (node.is("QuantizeLinear DequantizeLinear com.microsoft::QuantizeLinear com.microsoft::DequantizeLinear"))
    return 1;
  if (node.is("com.microsoft::QLinearAveragePool com.microsoft::QLinearGlobalAveragePool "
              "com.microsoft::QLinearLeakyRelu com.microsoft::QLinearSigmoid com.microsoft::QLinearSoftmax")) {
    return 3;
  }
  if (node.is(
          "QLinearConv QLinearMatMul com.microsoft::QLinearAdd com.microsoft::QLinearConv com.microsoft::QLinearMul"))
    return 6;
  if (node.is("com.microsoft::QGemm com.microsoft::QLinearWhere") && node.input(8)) return 7;
  return std::nullopt;
}

bool dequantizes(const Node& node) { return node.is("DequantizeLinear com.microsoft::DequantizeLinear"); }

std::optional<double> single_number(const Value* value) {
  const Tensor* tensor = value ? value->facts.constant.get() : nullptr;
  return tensor && tensor->size() == 1 && is_plain(tensor->type()) ? std::optional(tensor->real(0)) : std::nullopt;
}

}  // namespace

bool is_level_type(DataType type) { return is_integer(type) && (bit_width(type) == 8 || bit_width(type) == 16); }

std::optional<Grid> grid_of(const Node& node) {
  const std::optional<std::size_t> position = scale_position(node);
  const Value* levels = dequantizes(node) ? node.input(0) : node.output();
  if (!position || !levels || !is_level_type(levels->facts.type)) return std::nullopt;
  const std::optional<double> step = single_number(node.input(*position));
  const std::optional<double> zero = node.input(*position + 1) ? single_number(node.input(*position + 1)) : 0;
  // Dividing by such a step undoes multiplying by it, to well within half a level.
  if (step && zero && *step >= 0x1p-126 && *step <= 0x1p110) return Grid{levels->facts.type, *step, *zero};
  return std::nullopt;
}

bool quantizes(const Node& node) {
  return (scale_position(node) && !dequantizes(node)) ||
         node.is("DynamicQuantizeLinear com.microsoft::DynamicQuantizeLSTM com.microsoft::DynamicQuantizeMatMul");
}

Node* dequantizer_of(const Value* value) {
  Node* node = value ? value->producer() : nullptr;
  while (node && node->input(0) && node->is("Flatten Identity Reshape Squeeze Transpose Unsqueeze"))
    node = node->input(0)->producer();
  return node && dequantizes(*node) ? node : nullptr;
}

bool is_quantized_layer(const Node& node) {
  if (node.is("Conv ConvTranspose Gemm MatMul")) return dequantizer_of(node.input(0)) && dequantizer_of(node.input(1));
  return node.is(
      "ConvInteger MatMulInteger QLinearConv QLinearMatMul com.microsoft::DynamicQuantizeLSTM "
      "com.microsoft::DynamicQuantizeMatMul com.microsoft::MatMulIntegerToFloat com.microsoft::QAttention "
      "com.microsoft::QGemm com.microsoft::QLinearConv");
}

std::int64_t count_quantized_layers(const Graph& graph) {
  std::int64_t count = 0;
  for_each_node(graph, [&](const Node& node) { count += is_quantized_layer(node) ? 1 : 0; });
  return count;
}

bool is_quantized_op(const Node& node) {
  if (node.is("Conv ConvTranspose Gemm MatMul")) return false;
  return quantizes(node) || dequantizes(node) || is_quantized_layer(node) ||
         node.is(
             "com.microsoft::GatherBlockQuantized com.microsoft::MatMulNBits com.microsoft::NhwcMaxPool "
             "com.microsoft::QEmbedLayerNormalization com.microsoft::QGemm");
}

}  // namespace onnxfit
