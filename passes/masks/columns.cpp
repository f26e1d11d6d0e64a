// `x[:, mask] = v`, for which PyTorch builds a grid of indices: a Range for each `:`, and the mask's positions.
#include "analysis/selection.h"
#include "opset/schema.h"
#include "passes/masks/masked.h"

namespace onnxfit {
namespace {

/// The first input of the op that computes `x`, or empty if another does.
Val before(Builder& b, const OpSet& op, Val x) {
  const Node* node = x.produced_by(op);
  return node ? b.val(node->input(0)) : Val();
}

/// Whether `index` counts through the whole of `axis`, and lies along that axis in a grid of this rank.
bool is_whole_axis(Builder& b, Val index, Val x, int axis, int grid_rank) {
  if (index.rank() != grid_rank - axis) return false;
  for (int i = 1; i < index.rank(); ++i) {
    if (index.dim(i) != 1) return false;
  }
  if (index.is_constant()) return x.dim(axis).is_static() && index.ints() == axes_from(0, x.size(axis));
  const Val counted = before(b, "Reshape", index);
  const Node* range = (counted ? counted : index).produced_by("Range");
  if (!range || !b.val(range->input(0)).is(0) || !b.val(range->input(2)).is(1)) return false;
  return b.val(range->input(1)).facts().elements == Shape{x.dim(axis)};
}

/// The mask whose positions `index` lists along its last axis. Up to 1.8, PyTorch puts the mask itself there.
Val mask_behind(Builder& b, Val index) {
  if (const Val flattened = before(b, "Reshape", index); flattened && index.rank() == 1) index = flattened;
  if (index.type() == DataType::Bool) return index;
  const Node* nonzero = index.produced_by("NonZero");
  if (!nonzero) nonzero = nonzero_behind(before(b, "Squeeze", index).value());
  if (nonzero) b.covers(*nonzero);
  return nonzero ? b.val(nonzero->input(0)) : Val();
}

/// The values, before they were expanded and reshaped to the grid.
Val unexpanded(Builder& b, Val updates) {
  const Node* reshape = updates.produced_by("Reshape");
  if (!reshape) return updates;
  const Node* expand = produced_by(reshape->input(0), "Expand");
  if (!expand) return b.val(reshape->input(0));
  const Node* guard = produced_by(expand->input(1), "Where");  // `expand` takes -1 for "as it is".
  const bool same_shape = (guard ? guard->input(2) : expand->input(1)) == reshape->input(1);
  return same_shape ? b.val(expand->input(0)) : Val();
}

Replacement mask_columns(Builder& b, const Match& node) {
  const Node* concat = node.input(1).produced_by("Concat");
  if (!concat || node.text("reduction", "none") != "none") return {};
  // Before opset 11, axes are counted from the front.
  const Ints end = {Match(b, *concat).integer("axis")};
  if (end[0] != -1 && node.input(1).facts().rank() != end[0] + 1) return {};
  Vals grid;
  for (const Val part : Match(b, *concat).inputs()) {
    const Node* unsqueeze = part.produced_by("Unsqueeze");
    if (!unsqueeze || parameter_ints(*unsqueeze, "axes") != end) return {};
    grid.push_back(before(b, "Expand", b.val(unsqueeze->input(0))));
    if (!grid.back()) return {};
  }
  const int last = static_cast<int>(grid.size()) - 1;
  const Region region{node.input(0), mask_behind(b, grid[last]), last};
  if (!region.mask || region.mask.rank() != 1) return {};
  for (int axis = 0; axis < last; ++axis) {
    if (!is_whole_axis(b, grid[axis], region.x, axis, last + 1)) return {};
  }
  b.covers(*concat);
  const Val value = unexpanded(b, node.input(2));
  return value ? Replacement(assign(b, region, value)) : Replacement();
}

}  // namespace

extern const Rule kMaskColumns = {
    .name = "mask-columns",
    .ops = "ScatterND",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .summary = "Turns `x[:, mask] = v` into Where.",
    .details = R"(
    ScatterND(x, Concat(Expand(Range(batch)), Expand(NonZero(mask))), Expand(v))  ->  Where(mask[:, None], v, x)

PyTorch 1.6 to 1.8 put the mask itself in the place of its positions, which is invalid; for later ones the rule is exact.
)",
    .rewrite = mask_columns,
};

}  // namespace onnxfit
