#include "passes/indexing/gather_at.h"
#include "passes/indexing/positions.h"

namespace onnxfit {
namespace {

Replacement gather_nd(Builder& b, const Match& node) {
  const Val data = node.input(0);
  const Val indices = node.input(1);
  Vals components = batch_indices(b, data, node.integer("batch_dims"), indices.rank() - 1);
  for (const Val component : tuple_components(b, indices)) components.push_back(component);
  return gather_at(b, data, 0, components);
}

Replacement gather_elements(Builder& b, const Match& node) {
  const Val data = node.input(0);
  return gather_at(b, data, 0, element_indices(b, node.input(1), data.axis(node.integer("axis"))));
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

extern const Rule kGatherElements = {
    .name = "gather-elements",
    .ops = "GatherElements",
    .summary = "Flattens the data, and reads it with one Gather.",
    .details = R"(
    GatherElements<axis=1>(x[B, N], i[B, K])  ->  Gather(Reshape(x, [B*N]), Range(B)[:, None] * N + wrap(i))
)",
    .rewrite = gather_elements,
};

}  // namespace onnxfit
