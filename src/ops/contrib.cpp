// The types and ranks that ONNX Runtime's own ops give, so that the nodes behind one that a target keeps can be judged.
#include <algorithm>

#include "ops/registry.h"

namespace onnxfit::inference {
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

MaybeShape as_wide_as_values(const Operands& in) {
  MaybeShape shape = attended(in);
  if (shape && in.has(2) && in[2].rank() == 3) shape->back() = in[2].shape->back();
  return shape;
}

/// The first input holds the queries, and also the keys and values unless those are given.
MaybeShape attended_in_groups(const Operands& in) {
  MaybeShape shape = in[0].rank() == 3 ? in[0].shape : std::nullopt;
  if (!shape || in.has(1)) return shape;
  const Dim heads = in.integer("num_heads", 0);
  const Dim all = heads + Dim(in.integer("kv_num_heads", 0)) * 2;
  shape->back() = (shape->back() * heads).divided_by(all).value_or(Dim::unknown());
  return shape;
}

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

/// The first output has the type of that input.
template <std::size_t TypedAs, MaybeShape (*ShapeOf)(const Operands&)>
void gives(const Operands& in, Results& out) {
  if (in.has(TypedAs)) complete(out[0], in[TypedAs].type, ShapeOf(in));
}

/// The last of its four outputs is the sum that it normalizes.
void complete_skip_norm(const Operands& in, Results& out) {
  gives<0, as_first>(in, out);
  if (out.size() > 3 && in.has(0)) complete(out[3], in[0].type, in[0].shape);
}

}  // namespace

void define_contrib(Registry& ops) {
  ops.define(
      "com.microsoft::BeamSearch com.microsoft::CausalConvWithState com.microsoft::GreedySearch "
      "com.microsoft::LinearAttention com.microsoft::BiasAdd com.microsoft::BiasSplitGelu com.microsoft::GemmFastGelu "
      "com.microsoft::GroupNorm com.microsoft::NhwcConv com.microsoft::SkipGroupNorm",
      {});
  ops.define(
      "com.microsoft::BiasGelu com.microsoft::FastGelu com.microsoft::Gelu com.microsoft::Inverse com.microsoft::MoE "
      "com.microsoft::QMoE com.microsoft::QLinearLeakyRelu com.microsoft::QLinearSigmoid com.microsoft::QLinearSoftmax "
      "com.microsoft::QuickGelu com.microsoft::RotaryEmbedding com.microsoft::Trilu",
      {.complete = gives<0, as_first>});
  ops.define("com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization",
             {.complete = complete_skip_norm});
  ops.define("com.microsoft::DequantizeLinear SimplifiedLayerNormalization com.microsoft::SimplifiedLayerNormalization",
             {.complete = gives<1, as_first>});
  ops.define("com.microsoft::QuantizeLinear", {.complete = gives<2, as_first>});
  ops.define(
      "com.microsoft::FusedConv com.microsoft::GridSample com.microsoft::NhwcMaxPool com.microsoft::QLinearAveragePool "
      "com.microsoft::QLinearConv com.microsoft::QLinearGlobalAveragePool",
      {.complete = gives<0, batch_of_first>});
  ops.define("com.microsoft::MatMulBnb4 com.microsoft::MatMulNBits", {.complete = gives<0, projected>});
  ops.define("com.microsoft::Attention", {.complete = gives<0, attended>});
  ops.define("com.microsoft::MultiHeadAttention", {.complete = gives<0, as_wide_as_values>});
  ops.define("com.microsoft::GroupQueryAttention", {.complete = gives<0, attended_in_groups>});
  ops.define("com.microsoft::QAttention", {.complete = gives<2, attended>});
  ops.define("com.microsoft::QEmbedLayerNormalization", {.complete = gives<8, embedded>});
  ops.define("com.microsoft::EmbedLayerNormalization", {.complete = gives<2, embedded>});
  ops.define(
      "com.microsoft::DynamicQuantizeMatMul com.microsoft::FusedGemm com.microsoft::FusedMatMul "
      "com.microsoft::TransposeMatMul",
      {.complete = gives<0, greater_rank<1, 2>>});
  ops.define("com.microsoft::MatMulIntegerToFloat", {.complete = gives<2, greater_rank<1, 2>>});
  ops.define("com.microsoft::QLinearAdd com.microsoft::QLinearMul", {.complete = gives<0, greater_rank<3, 0>>});
  ops.define("com.microsoft::QGemm", {.complete = gives<8, greater_rank<3, 2>>});
  ops.define(
      "com.microsoft::CDist com.microsoft::CropAndResize com.microsoft::DynamicQuantizeLSTM com.microsoft::ExpandDims "
      "com.microsoft::GatherND com.microsoft::Pad com.microsoft::Range",
      {.complete = gives<0, shape_not_known>});
  ops.define("com.microsoft::QLinearConcat", {.complete = gives<1, concatenated>});
  ops.define("com.microsoft::QLinearWhere", {.complete = gives<1, shape_not_known>});
  ops.define("com.microsoft::GatherBlockQuantized", {.complete = gives<2, shape_not_known>});
}

}  // namespace onnxfit::inference
