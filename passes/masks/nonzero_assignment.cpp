// ScatterND at the positions that NonZero finds.
#include "analysis/selection.h"
#include "opset/schema.h"
#include "passes/masks/masked.h"

namespace onnxfit {
namespace {

/// The region that a plain ScatterND writes, if its indices are a mask's positions.
std::optional<Region> written_region(Builder& b, const Match& node) {
  const Node* nonzero = nonzero_behind(node.input(1).value());
  if (!nonzero || node.text("reduction", "none") != "none") return std::nullopt;
  b.covers(*nonzero);
  return Region{node.input(0), b.val(nonzero->input(0))};
}

/// `source`, if the updates are the first elements of `Reshape(source, [-1])`. A valid model takes as many as it needs.
Val flattened_source(Builder& b, Val updates) {
  const Node* slice = updates.produced_by("Slice");
  if (!slice || parameter_ints(*slice, "starts") != Ints{0}) return {};
  if (slice->input(4) && parameter_ints(*slice, "steps") != Ints{1}) return {};
  const Node* reshape = produced_by(slice->input(0), "Reshape");
  return reshape && b.val(reshape->input(1)).is(-1) ? b.val(reshape->input(0)) : Val();
}

/// `x[m] = z[m]` selects by `m`, but writes by `m` padded and expanded to the shape of `x`.
Val assign_selected(Builder& b, const Region& written, Val source) {
  const std::optional<Selection> selection = selection_behind(*source.value());
  if (!selection || selection->axis != 0 || written.trailing() != 0) return {};
  const Region region{written.x, b.val(selection->mask)};
  Val padded = written.mask;
  const Node* expand = b.val(plain_mask(padded.value())).produced_by("Expand");
  if (expand && b.val(expand->input(1)).facts().elements.value_or(padded.shape()) == region.x.shape()) {
    padded = b.val(expand->input(0));
  } else if (region.trailing() != 0) {
    return {};
  }
  if (padded.rank() != region.x.rank() || !is_padded_mask(padded.value(), selection->mask)) return {};
  // Flattened, the two line up only if a selected row is as long as a row of x.
  const Val value = region.is_plausible() ? spread(b, source, region) : Val();
  if (!value || value.rank() != region.x.rank()) return {};
  for (int axis = region.mask.rank(); axis < value.rank(); ++axis) {
    if (value.dim(axis) != region.x.dim(axis)) return {};
  }
  return b.where(condition(b, region), value, region.x);
}

Replacement mask_nonzero(Builder& b, const Match& node) {
  const std::optional<Region> region = written_region(b, node);
  if (!region) return {};
  Val updates = node.input(2);
  if (const Val source = flattened_source(b, updates)) {
    const Val result = assign_selected(b, *region, source);
    return result ? Replacement(result) : Replacement();
  }
  if (const Node* expand = updates.produced_by("Expand")) updates = b.val(expand->input(0));
  if (const Node* fill = updates.produced_by("ConstantOfShape")) {
    const auto* value = fill->get<TensorPtr>("value");
    updates = value ? b.reshape(b.constant(*value), {}) : b.scalar(0, DataType::Float);
  }
  const Val value = spread(b, updates, *region);
  return value ? Replacement(b.where(condition(b, *region), value, region->x)) : Replacement();
}

Replacement masked_scatter(Builder& b, const Match& node) {
  const std::optional<Region> region = written_region(b, node);
  if (!region) return {};
  const Val flat = flattened_source(b, node.input(2));
  const Val source = flat ? b.merge(b.place(flat, 0, 1), 0, std::max(flat.rank(), 1)) : node.input(2);
  const Val where = condition(b, *region);

  // Each place takes the row whose number is the count of selected places before it.
  const Val ones = b.merge(b.cast(b.cast(region->mask, DataType::Bool), DataType::Int32), 0, region->mask.rank());
  const Val before = b.op("CumSum", {ones, b.scalar(0, DataType::Int64)}) - ones;
  const Val rows = b.promise(b.reshape(before, {b.dims(region->mask)}), {0, Builder::kEnd});
  // The places after the last selected one look one row past the end.
  const Val spare = b.expand(b.scalar(0, source.type()), {1, b.dims(source, 1)});
  return b.where(where, b.gather(b.concat({source, spare}, 0), rows, 0), region->x);
}

}  // namespace

extern const Rule kMaskNonZero = {
    .name = "mask-nonzero",
    .ops = "ScatterND",
    .stage = Stage::Idiom,
    .summary = "Turns an assignment through NonZero and ScatterND into Where.",
    .details = R"(
    i = Transpose(NonZero(Expand(mask, Shape(x))))
    ScatterND(x, i, Slice(Reshape(z[mask] * c, [-1]), ...))  ->  Where(mask, z * c, x)

This is `x[m] = z[m]` and `x[m] *= c` from PyTorch 1.8 on. The values must be the same for every place, or be computed
elementwise from selections by the same mask.
)",
    .rewrite = mask_nonzero,
};

extern const Rule kMaskedScatter = {
    .name = "masked-scatter",
    .ops = "ScatterND",
    .stage = Stage::Idiom,
    .summary = "Fills a mask's places from a list of values in order, by counting instead of NonZero.",
    .details = R"(
    x.masked_scatter(mask, z)  ->  Where(mask, Gather(flatten(z), CumSum(mask) - mask), x)

It looks like `x[m] = z[m]` in the file, but the first selected place takes the first element of `z`, wherever it is.
)",
    .rewrite = masked_scatter,
};

}  // namespace onnxfit
