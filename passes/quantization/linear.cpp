// Quantizing and dequantizing in ordinary arithmetic.
#include <algorithm>

#include "passes/quantization/levels.h"
#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

/// A scale or a zero point, as a float that broadcasts against `x`.
Val parameter(Builder& b, const Match& node, Val given, Val x) {
  const Val value = b.cast(given, DataType::Float);
  const std::int64_t block = node.integer("block_size", 0);
  if (block == 0 && value.rank() == 0) return value;
  if (block == 0 && value.dim(0) == 1) return b.reshape(value, {});
  const int axis = x.axis(node.integer("axis", 1));
  return block == 0 ? b.place(value, 0, x.rank() - axis) : b.gather(value, b.iota(b.dim(x, axis)) / block, axis);
}

/// The integers that a QuantizeLinear gives, as floats.
Val levels(Builder& b, const Match& quantize) {
  const DataType type = quantize.output().type;
  if (!is_integer(type) || bit_width(type) > 16) decline(cat("it quantizes to ", type));
  const Val x = quantize.input(0);
  if (has_only_half(b) && !x.is_constant()) {
    if (bit_width(type) > 8) decline("float16 holds integers only up to 2048");
    b.warn("float16-tie", "Numbers are quantized in float16, so one near a tie may go to the next level.");
  }
  const Val scale = quantize.input(1);
  const auto precision = static_cast<DataType>(quantize.integer("precision", 0));
  Val steps = b.cast(x, DataType::Float) / parameter(b, quantize, scale, x);
  steps = b.cast(b.cast(steps, precision == DataType::Undefined ? scale.type() : precision), DataType::Float);
  Val level = b.op("Round", {steps});
  if (quantize.input(2)) level = level + parameter(b, quantize, quantize.input(2), x);
  const Range range = integer_range(type);
  return b.clip(level, range.min, range.max);
}

Val rescale(Builder& b, const Match& dequantize, Val level) {
  if (dequantize.input(2)) level = level - parameter(b, dequantize, dequantize.input(2), level);
  return b.cast(level * parameter(b, dequantize, dequantize.input(1), level), dequantize.output().type);
}

Replacement quantize_linear(Builder& b, const Match& node) { return b.cast(levels(b, node), node.output().type); }

Replacement dequantize_linear(Builder& b, const Match& node) {
  if (!is_integer(node.input(0).type())) decline(cat("it dequantizes ", node.input(0).type()));
  if (has_only_half(b) && !node.input(0).is_constant() && !fits(node.input(0), DataType::Float16))
    decline("float16 holds integers only up to 2048");
  return rescale(b, node, b.cast(node.input(0), DataType::Float));
}

Replacement quantize_pair(Builder& b, const Match& node) {
  const Node* quantize = node.input(0).produced_by("QuantizeLinear");
  if (!quantize) return {};
  b.covers(*quantize);
  b.warn("quantization-lost",
         "Some Quantize and Dequantize pairs became float arithmetic. Their numbers are kept, but the layers between "
         "them no longer run in integers.");
  return rescale(b, node, levels(b, Match(b, *quantize)));
}

Replacement quantize_weights(Builder& b, const Match& node) {
  const Val integers = node.input(0);
  const Val scale = node.input(1);
  if (!integers.is_constant() || integers.type() != DataType::Int8 || !scale.is_constant()) return {};
  if (scale.type() != DataType::Float || node.output().type != DataType::Float || node.integer("block_size", 0) != 0)
    return {};
  // Dividing by such a scale undoes multiplying by it, to well within half a level.
  const auto is_ordinary = [](double step) { return step >= 0x1p-126 && step <= 0x1p119; };
  if (!std::ranges::all_of(scale.tensor().reals(), is_ordinary)) return {};
  if (node.input(2) && !node.input(2).is_constant()) return {};

  const Val step = b.constant(scale.facts().constant);
  const Val zero = node.input(2) ? b.constant(node.input(2).facts().constant) : b.cast(step * 0.0, DataType::Int8);
  const Attributes axis = step.tensor().size() == 1 ? Attributes{} : Attributes{{"axis", node.integer("axis", 1)}};
  const Val weights = rescale(b, node, b.cast(integers, DataType::Float));
  const Val quantized = b.unfolded("QuantizeLinear", {weights, step, zero}, axis);
  const Val result = b.unfolded("DequantizeLinear", {quantized, step, zero}, axis);
  return b.accepts(quantized) && b.accepts(result) ? result : Replacement();
}

Replacement store_dequantized(Builder& b, const Match& node) {
  const bool only_biases = b.choose(2) == 0;
  Vals inputs = node.inputs();
  bool any = false;
  for (Val& input : inputs) {
    const Node* step = input.produced_by("DequantizeLinear");
    if (!step || input.facts().from_data) continue;
    const Match dequantize(b, *step);
    const Val integers = dequantize.input(0);
    if (!is_integer(integers.type())) continue;
    const bool is_bias = bit_width(integers.type()) > 8;
    if (only_biases && !is_bias) continue;
    const Val real = in_arithmetic(b, dequantize);
    if (!real.is_constant()) continue;
    input = real;
    any = true;
    if (is_bias) continue;
    b.warn("quantization-lost",
           cat("Quantized weights of ", node.op(), " are stored as floats. Their numbers are kept, ",
               "but those layers no longer run in integers."));
  }
  return any ? b.again(node, inputs) : Vals{};
}

}  // namespace

Val in_arithmetic(Builder& b, const Match& dequantize) {
  const Node* quantize = dequantize.input(0).produced_by("QuantizeLinear");
  return rescale(b, dequantize, quantize ? levels(b, {b, *quantize}) : b.cast(dequantize.input(0), DataType::Float));
}

extern const Rule kQuantizeLinear = {
    .name = "quantize-linear",
    .ops = "QuantizeLinear",
    .fidelity = Fidelity::Rounding,
    .summary = "Quantizes to integers with Round, Clip and Cast.",
    .details = R"(
    QuantizeLinear(x, scale, zero)  ->  Cast(Clip(Round(x / scale) + zero, lowest, highest))

The parameters may be per tensor, per axis or per block.
)",
    .rewrite = quantize_linear,
};

extern const Rule kDequantizeLinear = {
    .name = "dequantize-linear",
    .ops = "DequantizeLinear",
    .fidelity = Fidelity::Rounding,
    .summary = "Dequantizes integers with Cast, Sub and Mul.",
    .details = R"(
    DequantizeLinear(q, scale, zero)  ->  (Cast<float>(q) - zero) * scale
)",
    .rewrite = dequantize_linear,
};

extern const Rule kQuantizePair = {
    .name = "quantize-pair",
    .ops = "DequantizeLinear",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .summary = "Computes a QuantizeLinear and its DequantizeLinear without leaving float.",
    .details = R"(
    DequantizeLinear(QuantizeLinear(x))  ->  (Clip(Round(x / scale) + zero, lowest, highest) - zero) * scale

The numbers are kept, but the backend no longer sees that it could compute in integers.
)",
    .rewrite = quantize_pair,
};

extern const Rule kQuantizeWeights = {
    .name = "quantize-weights",
    .ops = "DequantizeLinear",
    .stage = Stage::Idiom,
    .summary = "Stores int8 weights as floats that are quantized again, for a backend that holds no int8 constant.",
    .details = R"(
    DequantizeLinear(q, scale, zero)  ->  DequantizeLinear(QuantizeLinear((q - zero) * scale, scale, zero), scale, zero)

The integers come out the same, and the backend still sees that the layer can run in them. The weights take four times
the space in the file.
)",
    .rewrite = quantize_weights,
};

extern const Rule kStoreDequantized = {
    .name = "store-dequantized",
    .ops = "*",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .summary = "Stores quantized weights as floats, where a backend wants an initializer.",
    .details = R"(
    Conv(x, DequantizeLinear(QuantizeLinear(w)))  ->  Conv(x, w rounded to its levels)

The numbers are kept, but the layer no longer runs in integers, and the report warns of that. Where storing only an
int32 bias will do, the weights stay quantized.
)",
    .rewrite = store_dequantized,
};

}  // namespace onnxfit
