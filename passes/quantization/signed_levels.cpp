// uint8 and int8 hold the same grid, if the levels and the zero point move by 128.
#include <algorithm>

#include "analysis/analyse.h"
#include "analysis/selection.h"
#include "graph/key.h"
#include "passes/quantization/levels.h"

namespace onnxfit {

extern const Rule kSignedLevels;
extern const Rule kWeightsSign;

namespace {

/// int8 for uint8, and the other way round.
TensorPtr other_sign(const TensorPtr& levels) {
  const DataType type = levels->type() == DataType::Int8 ? DataType::UInt8 : DataType::Int8;
  const auto compute = [levels, type] {
    std::string bytes(levels->bytes());
    for (char& byte : bytes) byte = static_cast<char>(byte ^ 0x80);
    return Tensor::of_bytes(type, levels->dims(), std::move(bytes));
  };
  if (!levels->span()) return compute();
  Key key;
  key.add_text("other sign");
  key.add_tensor(*levels);
  return Tensor::of_recipe(type, levels->dims(), {key.bytes(), integer_range(type), compute});
}

/// Whether the target takes the parameters of this QuantizeLinear or DequantizeLinear only as signed ones.
bool needs_sign(const PassContext& context, const Node& node) {
  const TensorPtr scale = node.input(1) ? node.input(1)->facts.constant : nullptr;
  const TensorPtr zero = node.input(2) ? node.input(2)->facts.constant : nullptr;
  return scale && zero && zero->type() == DataType::UInt8 && scale->dims().size() <= 1 &&
         !takes_parameters(context, kSignedLevels, scale, zero) &&
         takes_parameters(context, kSignedLevels, scale, other_sign(zero));
}

void give_sign(PassContext& context, Node& node, std::initializer_list<std::size_t> positions) {
  std::vector<Value*> unsigned_inputs;
  for (const std::size_t i : positions) {
    unsigned_inputs.push_back(node.input(i));
    node.set_input(i, &node.graph().add_initializer(other_sign(node.input(i)->facts.constant)));
  }
  erase_orphans(std::move(unsigned_inputs), node.graph(), Reach::Model);
  context.rewritten.push_back(node.origin);
  if (node.made_by.empty()) node.made_by = kSignedLevels.name;
}

bool sign_levels(PassContext& context) {
  return sweep_forwards(*context.model.graph, [&](Node& node) {
    if (node.is("DequantizeLinear") && node.input(0) && node.input(0)->facts.constant &&
        node.input(0)->facts.type == DataType::UInt8 && needs_sign(context, node)) {
      give_sign(context, node, {0, 2});
      return true;
    }
    const auto can_follow = [&](const Use& use) {
      return use.node->is("DequantizeLinear") && use.index == 0 && needs_sign(context, *use.node);
    };
    if (!node.is("QuantizeLinear") || !node.output() || !needs_sign(context, node) ||
        !std::ranges::all_of(node.output()->uses(), can_follow)) {
      return false;
    }
    node.unset("output_dtype");
    give_sign(context, node, {2});
    node.output()->declared = nullptr;
    node.output()->promised = {};
    infer(node);
    for (const Use& use : node.output()->uses()) give_sign(context, *use.node, {2});
    return true;
  });
}

Replacement weights_sign(Builder& b, const Match& node) {
  const std::size_t position = node.is("ConvInteger MatMulInteger") ? 1 : 3;
  const Val weights = node.input(position);
  const Val zero = node.input(position + 2) ? node.input(position + 2) : b.scalar(0, weights.type());
  if (!is_integer(weights.type()) || !weights.is_constant() || !zero.is_constant()) return {};
  Vals inputs = node.inputs();
  inputs.resize(std::max(inputs.size(), position + 3));
  inputs[position] = b.constant(other_sign(weights.facts().constant));
  inputs[position + 2] = b.constant(other_sign(zero.facts().constant));
  const Val result = b.again(node, inputs)[0];
  return !result.is_constant() && b.accepts(result) ? result : Replacement();
}

}  // namespace

extern const Rule kWeightsSign = {
    .name = "weights-sign",
    .ops = "ConvInteger MatMulInteger QLinearConv QLinearMatMul",
    .stage = Stage::Model,
    .summary =
        "Stores an integer layer's weights in the other 8-bit type, where the target has a kernel only for that.",
    .details = R"(
    ConvInteger(x, w: int8, x0, w0)  ->  ConvInteger(x, w + 128: uint8, x0, w0 + 128)
)",
    .rewrite = weights_sign,
    .edit = rewrite_refused<kWeightsSign>,
};

extern const Rule kSignedLevels = {
    .name = "signed-levels",
    .ops = "DequantizeLinear QuantizeLinear",
    .stage = Stage::Model,
    .summary = "Quantizes to int8 instead of uint8, where the target takes only that.",
    .details = R"(
    DequantizeLinear(QuantizeLinear(x, scale, uint8 128), scale, uint8 128)
      ->  DequantizeLinear(QuantizeLinear(x, scale, int8 0), scale, int8 0)

Stored weights move down by 128 with their zero point.
)",
    .edit = sign_levels,
};

}  // namespace onnxfit
