#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement gather_wrap(Builder& b, const Match& node) {
  const Val data = node.input(0);
  const Val indices = node.input(1);
  if (indices.range().min >= 0) return {};
  return b.again(node, {data, b.wrap(indices, b.dim(data, node.integer("axis")))});
}

}  // namespace

extern const Rule kGatherWrap = {
    .name = "gather-wrap",
    .ops = "Gather GatherElements",
    .summary = "Counts negative indices from the start, for a backend that would misread them.",
    .details = R"(
    Gather(x[N], i)  ->  Gather(x, Where(i < 0, i + N, i))

Constant indices on a static axis are wrapped in the file.
)",
    .rewrite = gather_wrap,
};

}  // namespace onnxfit
