// The forms of `x[mask] = v` that no runtime can run as they are.
#include <algorithm>

#include "analysis/selection.h"
#include "passes/masks/masked.h"

namespace onnxfit {
namespace {

bool is_mask(Val x) { return x && (x.facts().type == DataType::Bool || x.facts().type == DataType::UInt8); }

Replacement bool_indices(Builder& b, const Match& node) {
  const Node* unsqueeze = node.input(1).produced_by("Unsqueeze");
  const Node* reshape = node.input(2).produced_by("Reshape");
  if (!is_mask(node.input(1)) || !unsqueeze || !reshape) return {};
  Val value = b.val(reshape->input(0));
  // Where one row was selected while tracing, the values are also reshaped to that row's fixed shape.
  if (const Node* traced = value.produced_by("Reshape"); traced && selection_behind(*traced->input(0))) {
    value = b.val(traced->input(0));
  }
  return assign(b, unflattened(b, node.input(0), b.val(unsqueeze->input(0)), 0), value);
}

Replacement index_put(Builder& b, const Match& node) {
  const Vals inputs = node.inputs();
  if (aten_operator(node.node()) != "index_put" || inputs.size() < 4) return {};
  Vals indices(inputs.begin() + 1, inputs.end() - 2);
  if (const Node* list = indices[0].produced_by("SequenceConstruct")) indices = Match(b, *list).inputs();
  const auto mask = std::ranges::find_if(indices, is_mask);
  if (mask == indices.end() || std::ranges::count_if(indices, [](Val index) { return bool(index); }) != 1) {
    decline("it is not indexed by one mask alone");
  }
  const Region region = unflattened(b, inputs[0], *mask, mask - indices.begin());
  return assign(b, region, inputs[inputs.size() - 2], inputs.back().number("`accumulate`") != 0);
}

Replacement compacted_where(Builder& b, const Match& node) {
  if (!is_broken_masked_where(node.node())) return {};
  const Val value = node.input(1);
  return assign(b, {node.input(2), b.val(selection_behind(*value.value())->mask)}, value);
}

}  // namespace

extern const Rule kMaskBoolIndices = {
    .name = "mask-bool-indices",
    .ops = "ScatterND",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .summary = "Repairs `x[mask] = v` from PyTorch 1.6 and 1.7, which scatter with bool indices.",
    .details = R"(
    ScatterND(x, Unsqueeze(Reshape(mask, [-1])), Reshape(v, ...))  ->  Where(mask, v, x)

A mask of lower rank covers the leading axes. `v` may be a scalar or a row, or be computed elementwise from selections
by the same mask, as in `x[m] = z[m]` and `x[m] += c`. Where the mask's dynamic sizes are not provably those of `x`, the
rules for masks assume that they are.
)",
    .rewrite = bool_indices,
};

extern const Rule kMaskIndexPut = {
    .name = "mask-index-put",
    .ops = "ATen org.pytorch.aten::ATen",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .inputs = 64,  // One index for each axis.
    .attributes = "operator overload_name",
    .summary = "Turns PyTorch's ATen `index_put` with a mask into Where.",
    .details = R"(
    ATen<"index_put">(x, mask, v, false)  ->  Where(mask, v, x)
    ATen<"index_put">(x, mask, v, true)   ->  Where(mask, x + v, x)
)",
    .rewrite = index_put,
};

extern const Rule kMaskCompactedWhere = {
    .name = "mask-compacted-where",
    .ops = "Where",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .summary = "Repairs `x[mask] = z[mask]` from PyTorch's dynamo exporter, which fails when it runs.",
    .details = R"(
    Where(mask, GatherND(z, Transpose(NonZero(mask))), x)  ->  Where(mask, z, x)
)",
    .rewrite = compacted_where,
};

}  // namespace onnxfit
