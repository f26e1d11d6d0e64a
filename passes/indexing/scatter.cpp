#include "passes/indexing/scatter.h"

#include <algorithm>

#include "passes/indexing/positions.h"

namespace onnxfit {
namespace {

/// `x` with one more element at the end of `axis`.
Val appended(Builder& b, Val x, int axis, int number) {
  Ints pads(2 * x.shape().size(), 0);
  pads[x.rank() + axis] = 1;
  return b.op("Pad", {x, b.ints(pads), b.scalar(number, x.type())});
}

}  // namespace

Rows rows_of(Builder& b, const Match& scatter_nd) {
  const Val x = scatter_nd.input(0);
  const Vals components = tuple_components(b, scatter_nd.input(1));
  const int listed = components[0].rank();
  return {b.merge(x, 0, static_cast<int>(components.size())), b.merge(flat_positions(b, x, 0, components), 0, listed),
          b.merge(scatter_nd.input(2), 0, listed)};
}

Op combining_op(const Match& scatter) {
  const std::string reduction = scatter.text("reduction");
  if (reduction == "none") return {};
  if (scatter.input(0).type() == DataType::Bool) decline("it does arithmetic on bools");
  if (reduction == "add") return "Add";
  if (reduction == "mul") return "Mul";
  if (reduction == "max") return "Max";
  if (reduction == "min") return "Min";
  decline(cat("its reduction '", reduction, "' is not known"));
}

bool spans_data(const Match& scatter_elements) {
  const Val x = scatter_elements.input(0);
  const int along = x.axis(scatter_elements.integer("axis"));
  return std::ranges::all_of(axes_from(0, x.rank()), [&](std::int64_t axis) {
    return axis == along || x.dim(axis) == scatter_elements.input(1).dim(axis);
  });
}

bool are_distinct(Ints places) {
  std::ranges::sort(places);
  return std::ranges::adjacent_find(places) == places.end();
}

Val hits(Builder& b, Val indices, int axis, Val size) {
  if (!size.is_constant() || !indices.dim(axis).is_static()) {
    b.warn("costly-rewrite",
           "A scatter compares each index with each place that it could name, so its cost grows with their product.");
  }
  return b.equal(b.unsqueeze(indices, {axis}), b.place(b.iota(size), axis, indices.rank() + 1));
}

Val sources(Builder& b, Val indices, int axis, Val size) {
  // There is no maximum of nothing, so add an index that names no place.
  if (indices.dim(axis).lower_bound() < 1) indices = appended(b, indices, axis, -1);
  const int rank = indices.rank() + 1;
  const Val update = b.place(b.iota(b.dim(indices, axis)) + size, axis + 1, rank);
  const Val candidates = b.where(hits(b, indices, axis, size), update, b.place(b.iota(size), axis, rank));
  return b.promise(b.reduce("ReduceMax", candidates, {axis + 1}, false), {.min = 0});
}

Val add_up(Builder& b, Val values, int axis, const Ints& targets, std::int64_t size) {
  if (size > kMostPositions) decline("its table of positions would be too large");
  Ints counts(size);
  std::int64_t most = 1;
  for (const std::int64_t target : targets) {
    if (target < -1 || target >= size) decline("an index is out of range");
    if (target >= 0) most = std::max(most, ++counts[target]);
  }
  if (size * most > kMostPositions) decline("its table of positions would be too large");

  const bool ragged = std::ranges::count(counts, most) < size;
  Ints table(size * most, std::ssize(targets));
  for (std::int64_t at = std::ssize(targets) - 1; at >= 0; --at) {
    if (const std::int64_t target = targets[at]; target >= 0) table[target * most + --counts[target]] = at;
  }
  const Val pool = ragged ? appended(b, values, axis, 0) : values;
  if (most == 1) return b.gather(pool, stored_positions(b, {size}, table), axis);
  return b.reduce("ReduceSum", b.gather(pool, stored_positions(b, {size, most}, table), axis), {axis + 1}, false);
}

}  // namespace onnxfit
