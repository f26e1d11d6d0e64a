#include "passes/layers/layout.h"

namespace onnxfit {

Val padded(Builder& b, Val x, std::int64_t axis, const Operand& before, const Operand& after, double fill) {
  const int at = x.axis(axis);
  const Val value = b.scalar(fill, x.type());
  const Val counts = b.list({before, after});
  if (counts.is_constant()) {
    if (counts.ints() == Ints{0, 0}) return x;
    Ints pads(2 * x.shape().size(), 0);
    pads[at] = counts.ints()[0];
    pads[at + x.rank()] = counts.ints()[1];
    return b.op("Pad", {x, b.ints(pads), value.is(0) ? Val() : value});
  }
  // Few backends take pads that are computed.
  const auto filler = [&](const Operand& count) {
    return b.expand(value, {b.dims(x, 0, at), count, b.dims(x, at + 1, x.rank())});
  };
  return b.concat({filler(before), x, filler(after)}, at);
}

Val permuted(Builder& b, Val x, const Ints& order) {
  const Node* earlier = x.produced_by("Transpose");
  if (!earlier || !earlier->attribute("perm") || order == axes_from(0, x.rank())) return b.transpose(x, order);
  const Ints first = Match(b, *earlier).ints("perm");
  Ints joined;
  for (const std::int64_t axis : order) joined.push_back(first[x.axis(axis)]);
  return b.transpose(b.val(earlier->input(0)), joined);
}

Val split_heads(Builder& b, Val x, std::int64_t heads) {
  if (heads < 1) decline("its number of heads is not positive");
  return b.reshape(x, {b.dims(x, 0, x.rank() - 1), heads, b.dim(x, -1) / heads});
}

}  // namespace onnxfit
