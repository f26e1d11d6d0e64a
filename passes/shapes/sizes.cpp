#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement shape_slice(Builder& b, const Match& node) {
  if (node.integer("start") == 0 && !node.has("end")) return {};
  const Val x = node.input(0);
  const std::int64_t rank = x.facts().rank().value_or(Builder::kEnd);
  const auto bound = [&](std::int64_t axis) {
    axis = std::clamp(axis, -rank, rank);
    return axis < 0 && x.facts().shape ? axis + rank : axis;
  };
  return b.slice(b.dims(x), 0, bound(node.integer("start")), bound(node.integer("end", rank)));
}

Replacement size(Builder& b, const Match& node) {
  const Val x = node.input(0);
  return x.facts().dims() ? b.count(x) : b.reduce("ReduceProd", b.dims(x), {0}, false);
}

}  // namespace

extern const Rule kShapeSlice = {
    .name = "shape-slice",
    .ops = "Shape",
    .summary = "Slices the whole shape, where Shape has no `start` and `end`.",
    .details = R"(
    Shape<start=1, end=3>(x)  ->  Slice(Shape(x), [1], [3])
)",
    .rewrite = shape_slice,
};

extern const Rule kSize = {
    .name = "size",
    .ops = "Size",
    .summary = "Multiplies the sizes.",
    .details = R"(
    Size(x)  ->  ReduceProd(Shape(x))
)",
    .rewrite = size,
};

}  // namespace onnxfit
