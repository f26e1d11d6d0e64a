// The scatters in terms of each other.
#include "passes/indexing/positions.h"
#include "passes/indexing/scatter.h"

namespace onnxfit {
namespace {

Attributes with_reduction(const Match& node, Attributes attributes = {}) {
  if (node.text("reduction") != "none") attributes.emplace_back("reduction", node.text("reduction"));
  return attributes;
}

Replacement scatter_rename(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  if (inputs.size() != 3) return {};
  const int axis = inputs[0].axis(node.integer("axis"));
  if (node.op() == "Scatter") return b.op("ScatterElements", inputs, {{"axis", axis}});
  if (b.opset() < 9 || b.opset() > 10 || node.text("reduction", "none") != "none") return {};
  inputs[1] = b.wrap(inputs[1], b.dim(inputs[0], axis));
  return b.op_at(b.opset(), "Scatter", inputs, {{"axis", axis}});
}

Replacement scatter_as_nd(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val positions = flat_positions(b, x, 0, element_indices(b, node.input(1), x.axis(node.integer("axis"))));
  const Vals inputs = {b.merge(x, 0, x.rank()), b.unsqueeze(positions, {-1}), node.input(2)};
  return b.reshape(b.op("ScatterND", inputs, with_reduction(node)), {b.dims(x)});
}

Replacement scatter_as_elements(Builder& b, const Match& node) {
  const auto [x, positions, updates] = rows_of(b, node);
  const Val indices = b.expand(b.place(positions, 0, x.rank()), {b.dims(updates)});
  return b.reshape(b.op("ScatterElements", {x, indices, updates}, with_reduction(node)), {b.dims(node.input(0))});
}

}  // namespace

extern const Rule kScatterRename = {
    .name = "scatter-rename",
    .ops = "Scatter ScatterElements",
    .any_form = true,
    .summary = "Swaps Scatter and ScatterElements, which took its place in opset 11.",
    .details = R"(
    Scatter(x, i, v)          ->  ScatterElements(x, i, v)
    ScatterElements(x, i, v)  ->  Scatter(x, wrap(i), v)
)",
    .rewrite = scatter_rename,
};

extern const Rule kScatterAsND = {
    .name = "scatter-as-nd",
    .ops = "ScatterElements",
    .summary = "Writes ScatterElements as a ScatterND on flattened data.",
    .details = R"(
    ScatterElements<axis=1>(x[B, N], i, v)  ->  Reshape(ScatterND(Reshape(x, [B*N]), (Range(B)[:, None] * N + i)[..., None], v))
)",
    .rewrite = scatter_as_nd,
};

extern const Rule kScatterAsElements = {
    .name = "scatter-as-elements",
    .ops = "ScatterND",
    .summary = "Writes ScatterND as a ScatterElements on its merged axes.",
    .details = R"(
    ScatterND(x[A, B, C], i[N, 2], v)  ->  Reshape(ScatterElements(Reshape(x, [A*B, C]), Expand(i[:, :1] * B + i[:, 1:]), v))
)",
    .rewrite = scatter_as_elements,
};

}  // namespace onnxfit
