// The types and ranks that ONNX Runtime's own ops give, so that the nodes behind one that a target keeps can be judged.
#include <algorithm>
#include <array>

#include "analysis/ops/ops.h"
#include "support/text.h"

namespace onnxfit::analysis {
namespace {

using MaybeShape = std::optional<Shape>;

MaybeShape shape_not_known(const Operands& /*in*/) { return std::nullopt; }

MaybeShape as_first(const Operands& in) { return in[0].shape; }

/// The batch of the first input, and its rank.
MaybeShape batch_of_first(const Operands& in) {
  MaybeShape shape = in[0].shape;
  for (std::size_t axis = 1; shape && axis < shape->size(); ++axis) (*shape)[axis] = Dim::unknown();
  return shape;
}

/// The first input with another last size.
MaybeShape projected(const Operands& in) {
  if (!(in[0].rank() > 0)) return std::nullopt;
  Shape shape = *in[0].shape;
  shape.back() = in.integer("N", 0) > 0 ? Dim(in.integer("N", 0)) : Dim::unknown();
  return shape;
}

MaybeShape attended(const Operands& in) { return in[0].rank() == 3 ? projected(in) : std::nullopt; }

MaybeShape embedded(const Operands& in) {
  if (in[0].rank() != 2 || in[2].rank() != 2) return std::nullopt;
  return Shape{in[0].shape->front(), in[0].shape->back(), in[2].shape->back()};
}

/// The greater rank of the first input and another, if neither is below `Least`.
template <std::size_t Other, int Least>
MaybeShape greater_rank(const Operands& in) {
  if (!in.has(Other) || !(std::min(in[0].rank(), in[Other].rank()) >= Least)) return std::nullopt;
  Shape shape(std::max(*in[0].rank(), *in[Other].rank()));
  std::ranges::generate(shape, Dim::unknown);
  return shape;
}

/// QLinearConcat's first part is its third input.
MaybeShape concatenated(const Operands& in) {
  MaybeShape shape = in.has(2) ? in[2].shape : std::nullopt;
  if (shape) std::ranges::generate(*shape, Dim::unknown);
  return shape;
}

struct ContribResult {
  std::string_view ops;
  std::size_t typed_as;  ///< The input whose type the first output has.
  MaybeShape (*shape)(const Operands&);
};

constexpr auto kContribResults = std::to_array<ContribResult>({
    {"BiasGelu FastGelu Gelu Inverse MoE QMoE QLinearLeakyRelu QLinearSigmoid QLinearSoftmax QuickGelu RotaryEmbedding "
     "SkipLayerNormalization SkipSimplifiedLayerNormalization Trilu",
     0, as_first},
    {"DequantizeLinear SimplifiedLayerNormalization", 1, as_first},
    {"QuantizeLinear", 2, as_first},
    {"FusedConv GridSample NhwcMaxPool QLinearAveragePool QLinearConv QLinearGlobalAveragePool", 0, batch_of_first},
    {"MatMulBnb4 MatMulNBits", 0, projected},
    {"Attention GroupQueryAttention MultiHeadAttention", 0, attended},
    {"QAttention", 2, attended},
    {"EmbedLayerNormalization", 2, embedded},
    {"DynamicQuantizeMatMul FusedGemm FusedMatMul TransposeMatMul", 0, greater_rank<1, 2>},
    {"MatMulIntegerToFloat", 2, greater_rank<1, 2>},
    {"QLinearAdd QLinearMul", 0, greater_rank<3, 0>},
    {"QGemm", 8, greater_rank<3, 2>},
    {"CDist CropAndResize DynamicQuantizeLSTM ExpandDims GatherND Pad Range", 0, shape_not_known},
    {"QLinearConcat", 1, concatenated},
    {"QLinearWhere", 1, shape_not_known},
    {"GatherBlockQuantized", 2, shape_not_known},
});

}  // namespace

void complete_contrib(const Operands& in, Results& out) {
  const Node& node = in.node;
  if (node.domain != "com.microsoft" && !node.is("SimplifiedLayerNormalization")) return;
  const auto* row = std::ranges::find_if(kContribResults, [&](const ContribResult& each) {
    return std::ranges::count(split(each.ops, ' '), node.op) > 0;
  });
  if (row == std::end(kContribResults) || !in.has(0) || !in.has(row->typed_as)) return;
  if (out[0].type == DataType::Undefined) out[0].type = in[row->typed_as].type;
  if (!out[0].shape) out[0].shape = row->shape(in);
}

}  // namespace onnxfit::analysis
