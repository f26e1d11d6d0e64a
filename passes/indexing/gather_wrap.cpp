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
  inputs[1] =
      b.wrap(indices, tuples ? b.dims(data, batch, batch + indices.size(-1)) : b.dim(data, node.integer("axis")));
  return b.again(node, inputs);
}

}  // namespace

extern const Rule kGatherWrap = {
    .name = "gather-wrap",
    .ops = "Gather GatherElements GatherND ScatterElements ScatterND",
    .summary = "Counts negative indices from the start, for a backend that would misread them.",
    .details = R"(
    Gather(x[N], i)  ->  Gather(x, Where(i < 0, i + N, i))

Constant indices on a static axis are wrapped in the file.
)",
    .rewrite = gather_wrap,
};

}  // namespace onnxfit
