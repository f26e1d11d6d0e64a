// Ops that read or write at indices. Indices in the padding are clamped, and updates there go to a spare row.
#include <algorithm>

#include "passes/bounded/carry.h"
#include "passes/indexing/positions.h"

namespace onnxfit::bounded {
namespace {

/// Whether the indices name places of these rows as they lie.
bool is_direct(const Padded& indices, const Rows* rows) {
  return indices.among ? indices.among == rows && !indices.in_last_column : !rows || rows->packed;
}

/// The places along an axis of `x` that the indices name. The rows of `x` move if they have to.
Val places_named(Builder& b, Padder& pad, Padded& x, int axis, Padded indices) {
  if (!is_direct(indices, x.at(axis))) {
    indices = pad.numbered(indices);
    x = pad.pack(x, axis);
  }
  const Extent along = pad.extent(x, axis);
  Val named = b.cast(indices.data, DataType::Int64);
  // Not `wrap`, which vouches for its result.
  if (named.range().min < 0) named = b.where(named < 0, named + along.count(), named);
  return clamp(b, named, along.size);
}

/// The same for tuples that index the axes from `axis` on, once those are merged.
Val places_of_tuples(Builder& b, Padder& pad, Padded& x, int axis, const Padded& tuples) {
  const int last = tuples.data.rank() - 1;
  Val flat = b.scalar(0, DataType::Int64);
  for (int i = 0; i < tuples.data.size(last); ++i) {
    Padded component(b.gather(tuples.data, i, last));
    component.among = tuples.among;
    const Val named = places_named(b, pad, x, axis + i, component);
    flat = i == 0 ? named : flat * b.dim(x.data, axis + i) + named;
  }
  return flat;
}

/// The number of axes that each tuple indexes.
int depth_of(Padder& pad, Padded& tuples, const Padded& x, int axis) {
  const int last = tuples.data.axis(-1);
  if (tuples.at(last)) decline("the length of its index tuples depends on the data");
  const auto depth = static_cast<int>(tuples.data.size(last));
  if (depth < 1 || axis + depth > x.data.rank()) decline("its indices do not suit its data");
  if (depth > 1) tuples = pad.numbered(tuples);
  return depth;
}

/// The rows of `x`, with the first `count` of the indices' in place of those from `begin` up to `end`.
std::vector<const Rows*> rows_around(const Padded& x, int begin, int end, const Padded& indices, int count) {
  std::vector<const Rows*> rows;
  rows.reserve(x.data.rank() + count);
  for (int axis = 0; axis < begin; ++axis) rows.push_back(x.at(axis));
  for (int axis = 0; axis < count; ++axis) rows.push_back(indices.at(axis));
  for (int axis = end; axis < x.data.rank(); ++axis) rows.push_back(x.at(axis));
  return rows;
}

/// Whether the indices list every place of `depth` axes of `x` in order, as those of `x[mask]` do.
bool lists_all(const Padded& indices, const Padded& x, int axis, int depth) {
  if (!indices.lists || indices.lists.rank() != depth) return false;
  return std::ranges::all_of(axes_from(0, depth), [&](std::int64_t i) {
    return is_direct(indices, x.at(axis + i)) && x.data.dim(axis + i) == indices.lists.dim(i);
  });
}

Tensors gathered(Builder& b, Padder& pad, const Match& node, Tensors in) {
  return {gather(b, pad, in[0], in[1], in[0].data.axis(node.integer("axis")))};
}

Tensors gathered_tuples(Builder& b, Padder& pad, const Match& node, Tensors in) {
  if (node.integer("batch_dims") != 0) decline("it has batch axes");
  return {gather_tuples(b, pad, in[0], in[1], 0)};
}

/// Makes `x` cover the indices on every axis but one, row by row.
void cover(Builder& b, Padder& pad, Padded& x, Padded& indices, int along) {
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    if (axis == along || x.at(axis) == indices.at(axis)) continue;
    indices = pad.pack(indices, axis);
    x = pad.pack(x, axis);
    x.data = resize(b, x.data, axis, b.dim(indices.data, axis));
  }
}

Tensors gathered_elements(Builder& b, Padder& pad, const Match& node, Tensors in) {
  const int axis = in[0].data.axis(node.integer("axis"));
  cover(b, pad, in[0], in[1], axis);
  in[1].data = places_named(b, pad, in[0], axis, in[1]);
  if (in[0].data.dim(axis).lower_bound() < 1) in[0].data = lengthen(b, in[0].data, axis, 1);
  return once_more(b, node, in, in[1].rows);
}

Tensors scattered_tuples(Builder& b, Padder& pad, const Match& node, Tensors in) {
  Padded& x = in[0];
  const int depth = depth_of(pad, in[1], x, 0);
  const int listing = in[1].data.rank() - 1;
  if (in[2].data.rank() != listing + x.data.rank() - depth) decline("its updates do not suit its indices");
  for (int axis = 0; axis < listing; ++axis) pad.align({{&in[1], axis}, {&in[2], axis}}, Fit::Equal);
  for (int axis = depth; axis < x.data.rank(); ++axis)
    pad.align({{&x, axis}, {&in[2], axis - depth + listing}}, Fit::Equal);
  const Val named = places_of_tuples(b, pad, x, 0, in[1]);
  const Val flat = b.merge(x.data, 0, depth);
  const Val spare = b.dim(flat, 0);
  const Val goals = b.unsqueeze(fill(b, {named, in[1].rows}, spare), {-1});
  const Val written = b.again(node, {lengthen(b, flat, 0, 1), goals, in[2].data})[0];
  return {{b.reshape(b.slice(written, 0, 0, spare), {b.dims(x.data)}), x.rows}};
}

Tensors scattered_elements(Builder& b, Padder& pad, const Match& node, Tensors in) {
  Padded& x = in[0];
  const int along = x.data.axis(node.integer("axis"));
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    const Rows* rows = pad.align({{&in[1], axis}, {&in[2], axis}}, Fit::Equal);
    if (axis != along && rows != x.at(axis)) decline("its data and its indices have other rows beside its axis");
  }
  const Val named = places_named(b, pad, x, along, in[1]);
  const Val spare = b.dim(x.data, along);
  // Some backends take no more updates along the axis than the data has places.
  const Val roomy = lengthen(b, x.data, along, at_least(b, b.dim(named, along) - spare, 1));
  const Val written = b.again(node, {roomy, fill(b, {named, in[1].rows}, spare), in[2].data})[0];
  return {{b.slice(written, along, 0, spare), x.rows}};
}

Tensors aligned_regions(Builder& b, Padder& pad, const Match& node, Tensors in) {
  if (in[0].is_bounded() || in[1].at(1)) decline("more than its number of regions depends on the data");
  pad.align({{&in[1], 0}, {&in[2], 0}}, Fit::Equal);
  for (const int i : {1, 2}) {
    if (pad.max_rows()) in[i] = pad.cut(in[i], 0);
    in[i].data = fill(b, in[i], 0);
  }
  return once_more(b, node, in, {in[1].at(0)});
}

}  // namespace

Padded gather(Builder& b, Padder& pad, Padded x, const Padded& indices, int axis) {
  const int rank = indices.data.rank();
  if (lists_all(indices, x, axis, 1)) {
    Ints added = axes_from(axis, axis + rank);
    std::erase(added, axis + indices.bounded_axes().at(0));
    return {b.unsqueeze(x.data, added), rows_around(x, axis, axis + 1, indices, rank)};
  }
  const Val named = places_named(b, pad, x, axis, indices);
  if (x.lists && x.lists.rank() == 1 && x.data.rank() == 1) return {named, indices.rows};
  return {take(b, x.data, named, axis), rows_around(x, axis, axis + 1, indices, rank)};
}

Padded gather_tuples(Builder& b, Padder& pad, Padded x, Padded tuples, int axis) {
  const int depth = depth_of(pad, tuples, x, axis);
  const int listing = tuples.data.rank() - 1;
  if (listing == 1 && lists_all(tuples, x, axis, depth))
    return {b.merge(x.data, axis, axis + depth), rows_around(x, axis, axis + depth, tuples, 1)};
  const Val named = places_of_tuples(b, pad, x, axis, tuples);
  return {take(b, b.merge(x.data, axis, axis + depth), named, axis),
          rows_around(x, axis, axis + depth, tuples, listing)};
}

const Carry* carry_indexing(Op op) {
  static constexpr auto kCarries = std::to_array<std::pair<OpSet, Carry>>({
      {"Gather", gathered},
      {"GatherND", gathered_tuples},
      {"GatherElements", gathered_elements},
      {"ScatterND", scattered_tuples},
      {"ScatterElements", scattered_elements},
      {"RoiAlign", aligned_regions},
  });
  return find_row(kCarries, op);
}

}  // namespace onnxfit::bounded
