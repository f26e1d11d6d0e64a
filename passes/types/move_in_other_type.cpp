#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// Which inputs hold the elements that the op moves.
bool carries_data(const Match& node, std::size_t input) {
  if (node.op() == "Concat") return true;
  if (node.op() == "Where") return input > 0;
  return input == 0 || (input == 2 && (node.op() == "Pad" || node.op().starts_with("Scatter")));
}

Replacement move_in_other_type(Builder& b, const Match& node) {
  if (node.text("reduction", "none") != "none") return {};
  const DataType own = node.output().type;
  std::vector<DataType> carriers = {DataType::Int32, DataType::Float, DataType::Int64, DataType::Double};
  std::erase_if(carriers,
                [&](DataType type) { return type == own || !holds_every(type, own) || b.computes_in(type) != type; });
  const DataType carrier = b.choose(carriers);

  Vals inputs = node.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] && carries_data(node, i)) inputs[i] = b.cast(inputs[i], carrier);
  }
  Vals outputs = b.again(node, inputs);
  for (Val& output : outputs) output = b.cast(output, own);
  return outputs;
}

}  // namespace

extern const Rule kMoveInOtherType = {
    .name = "move-in-other-type",
    .ops =
        "Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Pad Reshape ScatterElements ScatterND Slice "
        "SpaceToDepth Split Squeeze Tile Transpose Unsqueeze Where",
    .summary = "Moves elements in a type that holds them all, where the op refuses their own.",
    .details = R"(
    Gather(x: bool, i)  ->  Cast<bool>(Gather(Cast<int32>(x), i))
)",
    .rewrite = move_in_other_type,
};

}  // namespace onnxfit
