#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement gather_wrap(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  const Val data = inputs[0];
  const Val indices = inputs[1];
  if (indices.range().min >= 0) return {};
  const int batch = node.integer("batch_dims", 0);
  const bool tuples = node.is("GatherND ScatterND");
  const Val size = tuples ? b.dims(data, batch, batch + indices.size(-1)) : b.dim(data, node.integer("axis"));
  inputs[1] = b.wrap(indices, size);
  // The model's own node is refused only by a target that wants proof, and a saved file keeps no promise.
  if (node.node().made_by.empty() && !indices.is_constant()) inputs[1] = b.max(inputs[1], 0);
  return b.again(node, inputs);
}

}  // namespace

extern const Rule kGatherWrap = {
    .name = "gather-wrap",
    .ops = "Gather GatherElements GatherND ScatterElements ScatterND",
    .summary = "Counts negative indices from the start, for a backend that would misread them.",
    .details = R"(
    Gather(x[N], i)  ->  Gather(x, Where(i < 0, i + N, i))

Constant indices on a static axis are wrapped in the file. Where the model's own indices are computed, a Max with 0
follows, so that `check` can see that none is negative.
)",
    .rewrite = gather_wrap,
};

}  // namespace onnxfit
