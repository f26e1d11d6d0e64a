#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement contrib_twin(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (node.is("com.microsoft::ExpandDims")) return b.unsqueeze(x, node.input(1).ints("its axis"));
  if (node.is("com.microsoft::GatherND")) return b.op("GatherND", {x, b.cast(node.input(1), DataType::Int64)});
  if (node.is("com.microsoft::Trilu")) return b.op("Trilu", node.inputs(), node.node().attributes);
  if (node.is("com.microsoft::GridSample")) return b.op_at(16, "GridSample", node.inputs(), node.node().attributes);
  if (node.is("com.microsoft::LinearAttention"))
    return b.ops("LinearAttention", node.inputs(), node.node().attributes, 2);
  if (node.integer("ndim", 1) != 1) decline("it has several spatial axes");
  return b.ops("CausalConvWithState", node.inputs(), {{"activation", node.text("activation", "none")}}, 2);
}

}  // namespace

extern const Rule kContribTwin = {
    .name = "contrib-twin",
    .ops =
        "com.microsoft::CausalConvWithState com.microsoft::ExpandDims com.microsoft::GatherND "
        "com.microsoft::GridSample com.microsoft::LinearAttention com.microsoft::Trilu",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 6,
    .attributes =
        "activation align_corners chunk_size kv_num_heads mode ndim padding_mode q_num_heads scale update_rule upper",
    .summary = "Turns those of ONNX Runtime's own ops that the standard has taken up into the standard's.",
    .details = R"(
    com.microsoft::GridSample(x, grid)  ->  GridSample(x, grid)
    com.microsoft::ExpandDims(x, axis)  ->  Unsqueeze(x, [axis])
)",
    .rewrite = contrib_twin,
};

}  // namespace onnxfit
