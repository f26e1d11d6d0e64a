// What MMDeploy writes in place of standard ops that its backends once lacked.
#include "passes/indexing/gather_at.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Val gather_top_k(Builder& b, Val x, Val indices) {
  if (indices.rank() < 1) decline("its indices have no axis");
  Vals components = batch_indices(b, x, indices.rank() - 1, indices.rank());
  components.push_back(b.cast(indices, DataType::Int64));
  return gather_at(b, x, 0, components);
}

/// The anchors at each place of a grid, whose sizes are the lengths of inputs 1 and 2.
Val grid_priors(Builder& b, const Match& node) {
  const Val anchors = node.input(0);
  const auto shifts = [&](std::size_t input, std::string_view stride, const Ints& coordinates, int axis) {
    const Val steps = b.cast(b.iota(b.dim(node.input(input), 0)) * node.integer(stride), anchors.type());
    return b.place(steps, axis, 4) * b.cast(b.ints(coordinates), anchors.type());
  };
  return b.merge(anchors + (shifts(1, "stride_h", {0, 1, 0, 1}, 0) + shifts(2, "stride_w", {1, 0, 1, 0}, 1)), 0, 3);
}

Val bicubic(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const auto* factors = node.node().get<std::vector<float>>("scale_factor");
  if (!factors || factors->empty() || factors->size() > 2) decline("it lacks a scale factor for each axis");
  const auto scaled = [&](int axis, float factor) {
    return b.cast(b.cast(b.dim(x, axis), DataType::Float) * factor, DataType::Int64);
  };
  const std::string pixels = node.integer("align_corners") != 0 ? "align_corners" : "half_pixel";
  return b.op("Resize", {x, {}, {}, b.list({b.dims(x, 0, 2), scaled(2, factors->front()), scaled(3, factors->back())})},
              {{"mode", std::string("cubic")}, {"coordinate_transformation_mode", pixels}});
}

Vals dot_product_attention(Builder& b, const Match& node) {
  const Val queries = node.input(0);
  const Val scaled = queries / b.sqrt(b.cast(b.dim(queries, -1), queries.type()));
  const Val scores = b.matmul(scaled, b.move_axis(node.input(1), -1, -2));
  const Val weights = b.op("Softmax", {node.input(3) ? scores + node.input(3) : scores}, {{"axis", scores.rank() - 1}});
  return {b.matmul(weights, node.input(2)), weights};
}

Replacement mmdeploy_stand_in(Builder& b, const Match& node) {
  if (node.is("mmdeploy::GatherTopk")) return gather_top_k(b, node.input(0), node.input(1));
  if (node.is("mmdeploy::GridPriorsTRT")) return grid_priors(b, node);
  if (node.is("mmdeploy::TRTBicubicInterpolate")) return bicubic(b, node);
  if (node.is("mmdeploy::ScaledDotProductAttentionTRT")) return dot_product_attention(b, node);
  if (node.is("mmdeploy::Mark")) return node.input(0);
  return b.op("InstanceNormalization", node.inputs(), {{"epsilon", node.real("epsilon")}});
}

}  // namespace

extern const Rule kMmdeployStandIn = {
    .name = "mmdeploy-stand-in",
    .ops =
        "mmdeploy::GatherTopk mmdeploy::GridPriorsTRT mmdeploy::Mark mmdeploy::ScaledDotProductAttentionTRT "
        "mmdeploy::TRTBicubicInterpolate mmdeploy::TRTInstanceNormalization",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 4,
    .attributes = "align_corners dtype epsilon func func_id id name scale_factor shape stride_h stride_w type",
    .summary = "Turns MMDeploy's stand-ins back into the standard ops that they stand for.",
    .details = R"(
    GatherTopk(x[B, N, ...], i[B, K])            ->  x[Range(B)[:, None], i]
    GridPriorsTRT(anchors, rows, columns)        ->  anchors + the shift of each place
    Mark(x)                                      ->  x
    ScaledDotProductAttentionTRT(q, k, v, mask)  ->  MatMul(Softmax(MatMul(q, Transpose(k)) / Sqrt(size) + mask), v)
    TRTBicubicInterpolate(x)                     ->  Resize<cubic>(x)
    TRTInstanceNormalization(x, scale, bias)     ->  InstanceNormalization(x, scale, bias)
)",
    .rewrite = mmdeploy_stand_in,
};

}  // namespace onnxfit
