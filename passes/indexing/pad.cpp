#include <algorithm>

#include "passes/indexing/positions.h"

namespace onnxfit {
namespace {

/// What is added to one axis, as int64 scalars. A negative amount removes elements.
struct Margin {
  int axis;
  Val before, after;

  bool is_constant() const { return before.is_constant() && after.is_constant(); }
  bool may_crop() const { return before.range().min < 0 || after.range().min < 0; }
};
using Margins = std::vector<Margin>;

/// Those that may be other than 0.
Margins margins_of(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Ints axes = node.input(3) ? node.input(3).ints("its axes") : axes_from(0, x.rank());
  Margins margins;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Margin margin{x.axis(axes[i]), b.gather(node.input(1), i, 0), b.gather(node.input(1), axes.size() + i, 0)};
    if (!margin.before.is(0) || !margin.after.is(0)) margins.push_back(margin);
  }
  return margins;
}

bool fills(const Match& node) { return node.text("mode") == "constant"; }

Val fill_of(Builder& b, const Match& node) {
  const Val given = node.input(2);
  return given && given.facts().dims() != Ints{0} ? b.reshape(given, {}) : b.scalar(0, node.input(0).type());
}

/// `fill` in the shape of `x`, but with this size on `axis`.
Val slab(Builder& b, Val fill, Val x, int axis, const Operand& size) {
  return b.expand(fill, {b.dims(x, 0, axis), size, b.dims(x, axis + 1)});
}

/// A Pad by the margins that are positive, with pads for every axis.
Val grown(Builder& b, Val x, const Margins& margins, const std::string& mode, Val fill) {
  Sizes pads(2 * x.shape().size(), 0);
  for (const Margin& margin : margins) {
    pads[margin.axis] = at_least(b, margin.before, 0);
    pads[margin.axis + x.rank()] = at_least(b, margin.after, 0);
  }
  const Val list = b.list(pads);
  if (list.is_constant() && list.ints() == Ints(pads.size(), 0)) return x;
  return b.op("Pad", {x, list, fill}, {{"mode", mode}});
}

/// A Slice by the margins that are negative.
Val cropped(Builder& b, Val x, const Margins& margins) {
  for (const Margin& margin : margins) {
    const Val start = 0 - at_most(b, margin.before, 0);
    const Val cut = at_most(b, margin.after, 0);
    const Val end = cut.is(0) ? b.scalar(Builder::kEnd, DataType::Int64) : cut;
    x = b.slice(x, margin.axis, start, cut.is_constant() ? end : b.dim(x, margin.axis) + cut);
  }
  return x;
}

Replacement pad_plain(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Margins margins = margins_of(b, node);
  if (!margins.empty() && !node.input(3) && std::ranges::none_of(margins, &Margin::may_crop)) return {};
  // A crop may reach into the fill on the other side, but what is cropped is not reflected.
  if (fills(node)) return cropped(b, grown(b, x, margins, "constant", node.input(2)), margins);
  return grown(b, cropped(b, x, margins), margins, node.text("mode"), {});
}

Replacement pad_concat(Builder& b, const Match& node) {
  const Margins margins = margins_of(b, node);
  if (!fills(node) || std::ranges::any_of(margins, &Margin::may_crop)) return {};
  const Val fill = fill_of(b, node);
  Val x = node.input(0);
  for (const auto& [axis, before, after] : margins) {
    x = b.concat({slab(b, fill, x, axis, before), x, slab(b, fill, x, axis, after)}, axis);
  }
  return x;
}

/// The place in [0, size) that `mode` reads for each of `places`.
Val folded_back(Builder& b, Val places, Val size, const std::string& mode) {
  const Val last = size - 1;
  if (mode == "edge") return at_most(b, at_least(b, places, 0), last);
  if (mode == "wrap") return binary("Mod", places, at_least(b, size, 1));
  if (mode != "reflect") decline(cat("its mode '", mode, "' is not known"));
  const Val period = at_least(b, last * 2, 1);
  const Val phase = binary("Mod", places, period);
  return b.where(phase < size, phase, period - phase);
}

Replacement pad_gather(Builder& b, const Match& node) {
  Val x = node.input(0);
  for (const auto& [axis, before, after] : margins_of(b, node)) {
    const Val size = b.dim(node.input(0), axis);
    Val places = b.iota(size + (before + after)) - before;
    if (fills(node)) {
      x = b.concat({x, slab(b, fill_of(b, node), x, axis, 1)}, axis);
      places = at_most(b, b.where(places < 0, size, places), size);
    } else {
      const Val first = 0 - at_most(b, before, 0);
      places = folded_back(b, places - first, size - first + at_most(b, after, 0), node.text("mode")) + first;
    }
    x = b.gather(x, b.promise(places, {0, size.range().max}), axis);
  }
  return x;
}

Replacement center_crop_pad(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Ints axes = node.ints("axes", axes_from(0, x.rank()));
  Margins margins;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Val growth = b.cast(b.gather(node.input(1), i, 0), DataType::Int64) - b.dim(x, axes[i]);
    const Val before = growth / 2;
    margins.push_back({x.axis(axes[i]), before, growth - before});
  }
  return grown(b, cropped(b, x, margins), margins, "constant", {});
}

}  // namespace

extern const Rule kPadPlain = {
    .name = "pad-plain",
    .ops = "Pad",
    .summary = "Gives pads for every axis, and leaves the negative ones to Slice.",
    .details = R"(
    Pad(x[A, B], [2, -1], axes=[1])  ->  Slice(Pad(x, [0, 2, 0, 0]), [0], [-1], [1])
)",
    .rewrite = pad_plain,
};

extern const Rule kPadConcat = {
    .name = "pad-concat",
    .ops = "Pad",
    .summary = "Concatenates the fill, for any axis, value and type.",
    .details = R"(
    Pad(x[A, B], [0, 1, 0, 2], v)  ->  Concat<axis=1>(Expand(v, [A, 1]), x, Expand(v, [A, 2]))
)",
    .rewrite = pad_concat,
};

extern const Rule kPadGather = {
    .name = "pad-gather",
    .ops = "Pad",
    .summary = "Pads in any mode with one Gather for each axis.",
    .details = R"(
    Pad<"reflect">(x[4], [2, 1])  ->  Gather(x, [2, 1, 0, 1, 2, 3, 2])
    Pad(x[3], [2, 1], v)          ->  Gather(Concat(x, [v]), [3, 3, 0, 1, 2, 3])

The positions are computed at run time where the size or the pads are dynamic.
)",
    .rewrite = pad_gather,
};

extern const Rule kCenterCropPad = {
    .name = "center-crop-pad",
    .ops = "CenterCropPad",
    .summary = "Slices the axes that are too long, and pads those that are too short.",
    .details = R"(
    CenterCropPad(x[20, 7], [10, 10])  ->  Pad(x[5:-5], [0, 1, 0, 2])
)",
    .rewrite = center_crop_pad,
};

}  // namespace onnxfit
