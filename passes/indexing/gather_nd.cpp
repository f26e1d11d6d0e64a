#include "passes/indexing/gather_at.h"

namespace onnxfit {
namespace {

Replacement gather_nd(Builder& b, const Match& node) {
  const Val data = node.input(0);
  const Val indices = node.input(1);
  const std::int64_t depth = indices.size(-1);
  if (depth == 0) decline("its indices have no components");

  Vals components = batch_indices(b, data, node.integer("batch_dims"), indices.rank() - 1);
  for (std::int64_t i = 0; i < depth; ++i)
    components.push_back(depth == 1 ? b.squeeze(indices, {-1}) : b.gather(indices, i, -1));
  return gather_at(b, data, 0, components);
}

}  // namespace

extern const Rule kGatherND = {
    .name = "gather-nd",
    .ops = "GatherND",
    .summary = "Flattens the indexed axes, and reads them with one Gather.",
    .details = R"(
    GatherND(x[A, B, C], i[N, 2])  ->  Gather(Reshape(x, [A*B, C]), wrap(i[:, 0]) * B + wrap(i[:, 1]))

Batch axes are indexed by a Range. All index arithmetic is in integers, and negative indices are wrapped first. The last
size of the indices must be static; all others may be dynamic.
)",
    .rewrite = gather_nd,
};

}  // namespace onnxfit
