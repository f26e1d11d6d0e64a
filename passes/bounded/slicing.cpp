// Ops that cut a bounded axis or add margins to it, or do so by a count.
#include <algorithm>

#include "passes/bounded/carry.h"
#include "passes/indexing/positions.h"

namespace onnxfit::bounded {
namespace {

/// Past the end of every axis, and still safe to add to a count in 32 bits.
constexpr std::int64_t kBeyond = 1 << 30;

/// A Slice's bound plus `shift`, counted from the front and clamped to [0, count].
Val position_of(Builder& b, Val bound, std::int64_t shift, Val count) {
  if (bound.range().min >= std::min<double>(count.range().max, kBeyond)) return count;
  bound = at_least(b, at_most(b, bound, kBeyond), -kBeyond);
  const Val ahead = bound + shift;
  const Val from_front = ahead.range().max <= count.range().min ? ahead : b.min(ahead, count);
  if (bound.range().min >= 0) return from_front;
  const Val from_back = b.max(count + ahead, 0);
  return bound.range().max < 0 ? from_back : b.where(bound < 0, from_back, from_front);
}

Padded slice_axis(Builder& b, Padder& pad, Padded x, int axis, Val start, Val end, std::int64_t step) {
  if (step == 0) decline("it has a step of 0");
  if (!x.at(axis) && pad.is_plain(start) && pad.is_plain(end)) return {b.slice(x.data, axis, start, end, step), x.rows};
  if (step == 1 && start.is(0) && end.range().min >= std::min<double>(pad.extent(x, axis).size.range().max, kBeyond))
    return x;
  x = pad.pack(x, axis);
  const Extent whole = pad.extent(x, axis);
  const bool forwards = step > 0;
  step = std::clamp(step, -kBeyond, kBeyond);
  const std::int64_t stride = std::abs(step);
  Val from = position_of(b, start, forwards ? 0 : 1, whole.count());
  if (!forwards) from = b.min(b.max(from, 1), whole.count());
  const Val to = position_of(b, end, forwards ? 0 : 1, whole.count());
  const Val span = forwards ? to - from : from - to;
  const Val count = ((span.range().min >= 0 ? span : b.max(span, 0)) + (stride - 1)) / stride;

  if (forwards && start.is_constant() && start.number() >= 0) {
    const double last = end.range().min >= 0 ? std::min<double>(end.range().max, Builder::kEnd) : Builder::kEnd;
    x.data = b.slice(x.data, axis, start, static_cast<std::int64_t>(last), step);
  } else {
    Val size = (whole.size + (stride - 1)) / stride;
    if (count.range().max < size.range().min) size = b.scalar(count.range().max, DataType::Int64);
    if (forwards && start.is_constant()) size = b.min(size, std::min<double>(-start.number(), kBeyond));
    x.data = take(b, x.data, clamp(b, (forwards ? from : from - 1) + places(b, size) * step, whole.size), axis);
  }
  x.set(axis, pad.leading(count, b.dim(x.data, axis)));
  return x;
}

Tensors sliced(Builder& b, Padder& pad, const Match&, Tensors in) {
  Padded x = in[0];
  const std::int64_t count = in[1].data.size(0);
  const Ints axes = in[3].data ? in[3].data.ints("its axes") : axes_from(0, count);
  const Ints steps = in[4].data ? in[4].data.ints("its steps") : Ints(count, 1);
  if (std::ssize(axes) != count || std::ssize(steps) != count) decline("its starts, axes and steps differ in length");
  for (std::int64_t i = 0; i < count; ++i) {
    const Val start = pad.size_at(in[1].data, i);
    x = slice_axis(b, pad, x, x.data.axis(axes[i]), start, pad.size_at(in[2].data, i), steps[i]);
  }
  return {x};
}

Tensors split_up(Builder& b, Padder& pad, const Match& node, Tensors in) {
  if (node.output_count() == 1) return {in[0]};
  const int axis = in[0].data.axis(node.integer("axis"));
  if (!in[0].at(axis) && !(in[1].data && in[1].data.facts().from_data)) return once_more(b, node, in, in[0].rows);
  if (!in[1].data) decline("it cuts a bounded axis into equal parts");
  Tensors parts;
  Val start = b.scalar(0, DataType::Int64);
  for (std::int64_t i = 0; i < in[1].data.size(0); ++i) {
    const Val end = start + pad.size_at(in[1].data, i);
    parts.push_back(slice_axis(b, pad, in[0], axis, std::exchange(start, end), end, 1));
  }
  return parts;
}

Padded pad_axis(Builder& b, Padder& pad, Padded x, int axis, Val before, Val after, Val value) {
  x = pad.pack(x, axis);
  const Extent own = pad.extent(x, axis);
  const bool are_plain = pad.is_plain(before) && pad.is_plain(after);
  const Val most = are_plain ? at_least(b, own.size + before + after, 0) : Val();
  const Extent to = pad.front(pad.extent_of(own.count() + before + after, most));
  if (before.is(0)) {
    x.data = resize(b, fill(b, x, value, Ints{axis}), axis, to.size, value);
  } else {
    const Val from = places(b, to.size) - before;
    const Val inside = b.place((from > -1) & (from < own.count()), axis, x.data.rank());
    x.data = b.where(inside, take(b, x.data, clamp(b, from, own.size), axis), value);
  }
  x.set(axis, to.rows);
  return x;
}

Tensors with_margins(Builder& b, Padder& pad, const Match& node, Tensors in) {
  Padded x = in[0];
  const int rank = x.data.rank();
  const Ints axes = in[3].data ? in[3].data.ints("its axes") : axes_from(0, rank);
  const Val value = in[2].data ? b.reshape(in[2].data, {}) : b.scalar(0, x.data.type());
  Sizes margins(2 * static_cast<std::size_t>(rank), 0);
  bool has_margins = false;
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    const int axis = x.data.axis(axes[i]);
    const Val before = pad.size_at(in[1].data, i);
    const Val after = pad.size_at(in[1].data, std::ssize(axes) + i);
    if (before.is(0) && after.is(0)) continue;
    if (!x.at(axis) && pad.is_plain(before) && pad.is_plain(after)) {
      margins[axis] = before;
      margins[rank + axis] = after;
      has_margins = true;
    } else if (node.text("mode") == "constant") {
      x = pad_axis(b, pad, x, axis, before, after, value);
    } else {
      decline(cat("it pads a bounded axis in the mode '", node.text("mode"), "'"));
    }
  }
  if (has_margins) x.data = b.again(node, {x.data, b.list(margins), in[2].data})[0];
  return {x};
}

}  // namespace

const Carry* carry_slicing(Op op) {
  static constexpr auto kCarries = std::to_array<std::pair<OpSet, Carry>>({
      {"Slice", sliced},
      {"Split", split_up},
      {"Pad", with_margins},
  });
  return find_row(kCarries, op);
}

}  // namespace onnxfit::bounded
