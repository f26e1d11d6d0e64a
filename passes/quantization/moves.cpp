// Ops that only move or compare levels, which the QOperator format leaves between its quantized ops.
#include <algorithm>

#include "analysis/selection.h"
#include "passes/quantization/levels.h"

namespace onnxfit {

extern const Rule kQuantizedMove;

namespace {

constexpr int kMostMoves = 8;

bool holds_levels(const Node& node, std::size_t index) {
  if (node.is("Concat")) return true;
  return node.is("Where") ? index > 0 : index == 0 || (node.is("Pad") && index == 2);
}

/// The node whose grid its operands are on: the QuantizeLinear that writes one.
const Node* writer_of(const Node& node) {
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    const Node* writer = holds_levels(node, i) ? produced_by(node.input(i), "QuantizeLinear") : nullptr;
    if (writer && grid_of(*writer)) return writer;
  }
  return nullptr;
}

/// Or else a DequantizeLinear that reads its result, perhaps after further moves.
const Node* reader_of(const Node& first) {
  const Node* node = &first;
  for (int step = 0; step < kMostMoves && node->output() && !node->output()->uses().empty(); ++step) {
    const Use use = node->output()->uses().front();
    node = use.node;
    if (node->is("DequantizeLinear")) return use.index == 0 && grid_of(*node) ? node : nullptr;
    if (!node->is(kQuantizedMove.ops.set) || !holds_levels(*node, use.index)) break;
  }
  return nullptr;
}

const Node* grid_giver(const Node& node) {
  const Value* levels = node.input(node.is("Where") ? 1 : 0);
  if (!levels || !is_level_type(levels->facts.type)) return nullptr;
  const Node* writer = writer_of(node);
  const Node* giver = writer ? writer : reader_of(node);
  return giver && grid_of(*giver)->type == levels->facts.type ? giver : nullptr;
}

Replacement quantized_move(Builder& b, const Match& node) {
  const Node& giver = *grid_giver(node.original());
  const Grid grid = *grid_of(giver);
  // Narrower floats cannot tell all the levels apart.
  if (giver.input(1)->facts.type != DataType::Float) return {};
  if (node.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") return {};
  const Val scale = b.scalar(grid.step, DataType::Float);
  const Val zero = b.scalar(grid.zero, grid.type);

  Vals inputs = node.inputs();
  if (node.is("Pad")) {
    inputs.resize(std::max<std::size_t>(inputs.size(), 3));
    if (!inputs[2]) inputs[2] = b.scalar(0, grid.type);
    inputs[2] = (b.cast(inputs[2], DataType::Float) - grid.zero) * scale;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] && holds_levels(node.node(), i) && inputs[i].type() == grid.type)
      inputs[i] = dequantize(b, inputs[i], scale, zero);
  }
  Vals results = b.again(node, inputs);
  for (Val& result : results) {
    if (result && result.type() == DataType::Float) result = quantize(b, result, scale, zero, grid.type);
  }
  return results;
}

bool move_reals(PassContext& context) {
  return sweep_forwards(*context.model.graph, [&](Node& node) {
    const Node* giver = node.is(kQuantizedMove.ops.set) ? grid_giver(node) : nullptr;
    if (!giver) return false;
    const Grid grid = *grid_of(*giver);
    // Stored levels are best moved as they are. Computed ones that cannot stay levels must not be.
    const bool lost = (giver->is("QuantizeLinear") || context.setting.target.denies_quantization()) &&
                      !takes_parameters(context, kQuantizedMove, giver->input(1)->facts.constant,
                                        Tensor::of_reals(grid.type, {}, {grid.zero}));
    return (lost || is_refused(context, node)) && rewrite_in_place(context, kQuantizedMove, node);
  });
}

}  // namespace

extern const Rule kQuantizedMove = {
    .name = "quantized-move",
    .ops =
        "ArgMax ArgMin Concat DepthToSpace Expand Flatten Gather GatherElements GatherND MaxPool Pad Reshape Resize "
        "Shape Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze Where",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Model,
    .summary = "Moves or compares the numbers that levels stand for, where the op does not take the levels.",
    .details = R"(
    MaxPool(q)  ->  QuantizeLinear(MaxPool(DequantizeLinear(q)))

The scale and the zero point are those of the QuantizeLinear ahead of it, or of the DequantizeLinear after it. It is
exact, but that a Resize which interpolates rounds to the nearest level, where ONNX Runtime cuts off.
)",
    .rewrite = quantized_move,
    .edit = move_reals,
};

}  // namespace onnxfit
