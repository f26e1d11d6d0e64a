#include <algorithm>

#include "passes/indexing/gather_at.h"

namespace onnxfit {
namespace {

Replacement gather_v2(Builder& b, const Match& node) {
  const Val data = node.input(0);
  const Val indices = node.input(1);
  const int axis = data.axis(static_cast<std::int64_t>(node.input(2).number("its axis")));
  int batch = node.integer("batch_dims", 0);
  if (batch < 0) batch += indices.rank();
  if (batch == 0) return gather_at(b, data, axis, {indices});
  if (batch < 0 || batch > axis || batch > indices.rank()) decline("its batch_dims do not suit its inputs");

  Vals components = batch_indices(b, data, batch, indices.rank());
  components.push_back(indices);
  const Val gathered = gather_at(b, b.move_axis(data, axis, batch), 0, components);

  // The axes that lay between the batch and `axis` go back ahead of the indices' own.
  Ints order = axes_from(0, gathered.rank());
  std::rotate(order.begin() + batch, order.begin() + indices.rank(), order.begin() + indices.rank() + (axis - batch));
  return b.transpose(gathered, order);
}

}  // namespace

extern const Rule kGatherV2 = {
    .name = "gather-v2",
    .ops = "GatherV2",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .inputs = 3,
    .attributes = "batch_dims Taxis Tindices Tparams",
    .summary = "Turns TensorFlow's GatherV2, which tf2onnx leaves unconverted below opset 12, into Gather.",
    .details = R"(
    GatherV2<batch_dims=1>(x[B, N], i[B, K], 1)  ->  Gather(Reshape(x, [B*N]), Range(B)[:, None] * N + i)
)",
    .rewrite = gather_v2,
};

}  // namespace onnxfit
