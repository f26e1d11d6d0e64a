// ONNX Runtime's own ops for dynamic quantization, and its copies of the standard's.
#include "passes/quantization/levels.h"

namespace onnxfit {

extern const Rule kQuantizedContrib;

namespace {

/// One of ONNX Runtime's float ops, with the node's attributes and as many outputs.
Vals float_contrib(Builder& b, const Match& node, Op op, const Vals& inputs) {
  Vals results = b.ops(op, inputs, node.node().attributes, node.output_count());
  results[0].value()->producer()->opset = node.opset();
  return results;
}

/// Weights, as floats. Lists of parameters run along the last axis.
Val real_weights(Builder& b, Val levels, Val scale, Val zero) {
  return levels ? centred(b, levels, zero, DataType::Float, 0) * scale : Val();
}

Val scaled_matmul_integer(Builder& b, const Vals& operands, Val a_scale, Val b_scale, Val bias) {
  if (a_scale.rank() > 0 && b.count(a_scale).number() != 1) decline("its first operand has several scales");
  const Val y = b.cast(b.op("MatMulInteger", operands), DataType::Float) * (b.widen(a_scale) * b.widen(b_scale));
  return b.cast(bias ? y + b.widen(bias) : y, b_scale.type());
}

Vals quantized_attention(Builder& b, const Match& node) {
  if (node.input(3).type() != DataType::Float) decline(cat("it computes in ", node.input(3).type()));
  const Val x = dequantize(b, node.input(0), node.input(3), node.input(6));
  const Val weights = real_weights(b, node.input(1), node.input(4), node.input(7));
  return float_contrib(b, node, "com.microsoft::Attention", {x, weights, node.input(2), node.input(5), node.input(8)});
}

Vals quantized_embedding(Builder& b, const Match& node) {
  Vals inputs = {node.input(0), node.input(1)};
  // The words, the positions, the segments, gamma and beta.
  for (std::size_t i = 2; i < 7; ++i)
    inputs.push_back(real_weights(b, node.input(i), node.input(i + 6), node.input(i + 11)));
  inputs.push_back(node.input(7));
  return float_contrib(b, node, "com.microsoft::EmbedLayerNormalization", inputs);
}

Replacement quantized_contrib(Builder& b, const Match& node) {
  if (node.is("com.microsoft::QAttention")) return quantized_attention(b, node);
  if (node.is("com.microsoft::QEmbedLayerNormalization")) return quantized_embedding(b, node);
  if (node.is("com.microsoft::MatMulIntegerToFloat")) {
    return scaled_matmul_integer(b, {node.input(0), node.input(1), node.input(4), node.input(5)}, node.input(2),
                                 node.input(3), node.input(6));
  }
  if (node.is("com.microsoft::DynamicQuantizeMatMul")) {
    const Vals a = b.ops("DynamicQuantizeLinear", {node.input(0)}, {}, 3);
    return scaled_matmul_integer(b, {a[0], node.input(1), a[2], node.input(3)}, a[1], node.input(2), node.input(4));
  }
  if (node.is("com.microsoft::NhwcMaxPool"))
    return b.move_axis(b.op("MaxPool", {b.move_axis(node.input(0), -1, 1)}, node.node().attributes), 1, -1);
  const Attributes axis = node.has("axis") ? Attributes{{"axis", node.integer("axis")}} : Attributes{};
  if (node.is("com.microsoft::QuantizeLinear")) return b.unfolded("QuantizeLinear", node.inputs(), axis);
  return b.unfolded("DequantizeLinear", node.inputs(), axis);
}

Replacement quantized_lstm(Builder& b, const Match& node) {
  assume_unrounded(b);
  Vals inputs = node.inputs();
  inputs.resize(8);
  for (const std::size_t i : {1, 2}) {
    // They are [direction, input, gate], with parameters for each direction, or for each direction and gate.
    const auto spread = [&](Val parameter) {
      return b.cast(parameter.rank() == 2 ? b.unsqueeze(parameter, {1}) : b.place(parameter, 0, 3), DataType::Float);
    };
    const Val levels = b.cast(inputs[i], DataType::Float) - spread(node.input(2 * i + 7));
    inputs[i] = b.transpose(levels * spread(node.input(2 * i + 6)), {0, 2, 1});
  }
  return b.ops("LSTM", inputs, node.node().attributes, node.output_count());
}

}  // namespace

extern const Rule kQuantizedContrib = {
    .name = "quantized-contrib",
    .ops =
        "com.microsoft::DequantizeLinear com.microsoft::DynamicQuantizeMatMul com.microsoft::MatMulIntegerToFloat "
        "com.microsoft::NhwcMaxPool com.microsoft::QAttention com.microsoft::QEmbedLayerNormalization "
        "com.microsoft::QuantizeLinear",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Model,
    .inputs = 18,
    .attributes =
        "auto_pad axis ceil_mode dilations do_rotary epsilon kernel_shape mask_filter_value num_heads pads "
        "past_present_share_buffer scale strides unidirectional",
    .summary = "Takes ONNX Runtime's fused quantized ops apart.",
    .details = R"(
    DynamicQuantizeMatMul(x, w)      ->  MatMulIntegerToFloat(DynamicQuantizeLinear(x), w)
    MatMulIntegerToFloat(q, w)       ->  Cast<float>(MatMulInteger(q, w)) * (q_scale * w_scale) + bias
    QAttention(q, w)                 ->  Attention(DequantizeLinear(q), w as floats)
    QEmbedLayerNormalization(ids, w) ->  EmbedLayerNormalization(ids, w as floats)
    NhwcMaxPool(q)                   ->  Transpose(MaxPool(Transpose(q)))

Its own QuantizeLinear and DequantizeLinear become the standard's.
)",
    .rewrite = quantized_contrib,
    .edit = rewrite_refused<kQuantizedContrib>,
};

extern const Rule kQuantizedLstm = {
    .name = "quantized-lstm",
    .ops = "com.microsoft::DynamicQuantizeLSTM",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Idiom,
    .inputs = 12,
    .attributes = "activation_alpha activation_beta activations clip direction hidden_size input_forget",
    .summary = "Makes a float LSTM of ONNX Runtime's DynamicQuantizeLSTM.",
    .details = R"(
    DynamicQuantizeLSTM(x, w, r)  ->  LSTM(x, Transpose((w - w0) * w_scale), Transpose((r - r0) * r_scale))

The input and the hidden state are no longer rounded, and the verdict states that as an assumption.
)",
    .rewrite = quantized_lstm,
};

}  // namespace onnxfit
