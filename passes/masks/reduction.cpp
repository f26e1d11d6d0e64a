#include <algorithm>

#include "analysis/selection.h"
#include "opset/schema.h"
#include "passes/masks/masked.h"

namespace onnxfit {
namespace {

/// The axes of `x` that stand for those which the node reduces in `x[mask]`. None unless the mask's are among them.
std::optional<Ints> full_axes(const Match& node, const Region& region) {
  const int rank = region.x.rank() - region.mask.rank() + 1;
  const std::optional<Ints> given = parameter_ints(node.node(), "axes");
  if (!given && node.input(1)) return std::nullopt;
  if (!given || given->empty()) {
    return node.integer("noop_with_empty_axes", 0) != 0 ? std::nullopt : std::optional(axes_from(0, region.x.rank()));
  }
  Ints axes;
  for (std::int64_t axis : *given) {
    if (axis < 0) axis += rank;
    const std::int64_t last = axis < region.axis ? axis : axis + region.mask.rank() - 1;
    std::ranges::copy(axes_from(axis == region.axis ? axis : last, last + 1), std::back_inserter(axes));
  }
  return std::ranges::count(axes, region.axis) > 0 ? std::optional(axes) : std::nullopt;
}

Replacement mask_reduction(Builder& b, const Match& node) {
  const std::optional<Selection> selection = node.input(0) ? selection_behind(*node.input(0).value()) : std::nullopt;
  if (!selection) return {};
  const Region region{b.val(selection->data), b.val(selection->mask), selection->axis};
  const std::optional<Ints> axes = full_axes(node, region);
  const Val values = axes ? spread(b, node.input(0), region) : Val();
  if (!values) return {};

  const bool keep = node.integer("keepdims") != 0;
  const Val where = condition(b, region);
  const Val wide = b.widen(values);
  Val result = b.reduce("ReduceSum", b.where(where, wide, 0), *axes, keep);
  if (node.op() == "ReduceMean") {
    Val count = b.reduce("ReduceSum", b.cast(where, DataType::Int32), axes_from(0, where.rank()), false);
    count = b.cast(count, DataType::Int64);
    for (const std::int64_t axis : *axes) {
      if (axis < region.axis || axis >= region.axis + region.mask.rank()) count = count * b.dim(values, axis);
    }
    result = result / b.cast(count, wide.type());
  }
  if (keep) result = b.squeeze(result, axes_from(region.axis + 1, region.axis + region.mask.rank()));
  return b.cast(result, values.type());
}

}  // namespace

extern const Rule kMaskReduction = {
    .name = "mask-reduction",
    .ops = "ReduceSum ReduceMean",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .summary = "Computes a sum or mean of `x[mask]` without NonZero.",
    .details = R"(
    x[mask].sum()   ->  ReduceSum(Where(mask, x, 0))
    x[mask].mean()  ->  ReduceSum(Where(mask, x, 0)) / ReduceSum(mask)

The sum is rounded in another order. The mean of nothing is NaN, as in PyTorch. PyTorch 1.6 and 1.7 write `x[mask]`
invalidly for a mask of rank 2 or more, which this repairs.
)",
    .rewrite = mask_reduction,
};

}  // namespace onnxfit
