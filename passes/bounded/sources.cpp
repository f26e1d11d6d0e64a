// The ops at which a size starts to depend on the data.
#include "passes/bounded/carry.h"

namespace onnxfit::bounded {
namespace {

/// The positions of all places, of which those where the mask holds are real.
Padded positions_in(Builder& b, Padder& pad, Padded mask) {
  const int rank = mask.data.rank();
  if (rank == 0) decline("its input is a scalar");
  for (int axis = 0; rank > 1 && axis < rank; ++axis) mask = pad.pack(mask, axis);
  const Rows* rows = pad.selected(mask);
  Vals coordinates;
  for (int axis = 0; axis < rank; ++axis) {
    const Val along = b.place(places(b, b.dim(mask.data, axis)), axis, rank);
    coordinates.push_back(b.unsqueeze(rank == 1 ? along : b.merge(b.expand(along, {b.dims(mask.data)}), 0, rank), {0}));
  }
  Padded positions(b.concat(coordinates, 0), {nullptr, rows});
  positions.lists = mask.data;
  if (mask.at(0) && !mask.at(0)->packed) positions.among = mask.at(0);
  return positions;
}

Tensors nonzero(Builder& b, Padder& pad, const Match&, Tensors in) { return {positions_in(b, pad, in[0])}; }

Tensors compress_rows(Builder& b, Padder& pad, const Match& node, Tensors in) {
  if (!node.has("axis")) return {select(b, pad, flatten(b, pad, in[0]), in[1], 0)};
  return {select(b, pad, in[0], in[1], in[0].data.axis(node.integer("axis")))};
}

/// Compares all pairs. Along axis 0 are the elements that are asked about, and along axis 1 the others.
Tensors unique(Builder& b, Padder& pad, const Match& node, Tensors in) {
  constexpr std::int64_t kMostElements = 4096;
  if (node.has("axis") && in[0].data.rank() != 1) decline("it compares whole slices");
  const Padded x = pad.cut(flatten(b, pad, in[0]), 0);
  const std::int64_t size = x.data.dim(0).value().value_or(0);
  if (size == 0 || size > kMostElements)
    decline(cat("it compares all pairs, and so needs a fixed bound of at most ", kMostElements, " elements"));

  const auto own = [&](Val each) { return b.unsqueeze(each, {1}); };
  const auto count = [&](Val holds, int axis) {
    return b.cast(b.reduce("ReduceSum", b.cast(holds, DataType::Int32), {axis}, false), DataType::Int64);
  };
  const auto real = [&](Val holds) { return x.at(0) ? holds & x.at(0)->real : holds; };
  const Val all = b.iota(size);
  const auto first_of = [&](Val holds) { return b.reduce("ReduceMin", b.where(holds, all, size - 1), {1}, false); };

  const Val same = b.equal(own(x.data), x.data);
  const Val first = first_of(same);
  const Val is_first = real(b.equal(first, all));
  const Val inverse = count(is_first & (node.integer("sorted") != 0 ? x.data < own(x.data) : all < own(first)), 1);
  const Val order = first_of(is_first & b.equal(inverse, own(all)));
  const std::vector<const Rows*> rows = {pad.leading(count(is_first, 0), b.scalar(size, DataType::Int64))};
  return {{b.gather(x.data, order, 0), rows},
          {order, rows},
          {inverse, x.rows},
          {b.gather(count(real(same), 1), order, 0), rows}};
}

}  // namespace

Padded select(Builder& b, Padder& pad, const Padded& x, const Padded& mask, int axis) {
  Padded tuples = positions_in(b, pad, mask);
  tuples.data = b.transpose(tuples.data, {1, 0});
  std::swap(tuples.rows[0], tuples.rows[1]);
  return gather_tuples(b, pad, x, tuples, axis);
}

const Carry* carry_source(Op op) {
  static constexpr auto kCarries = std::to_array<std::pair<OpSet, Carry>>({
      {"NonZero", nonzero},
      {"Compress", compress_rows},
      {"Unique", unique},
      {"NonMaxSuppression", suppression},
  });
  return find_row(kCarries, op);
}

}  // namespace onnxfit::bounded
