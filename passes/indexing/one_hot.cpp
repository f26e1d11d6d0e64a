#include "rewrite/builder.h"

namespace onnxfit {
namespace {

struct OneHot {
  Val indices, depth, off, on;
  std::int64_t axis;
  bool wraps;  // Whether an index in [-depth, -1] counts from the end.
};

Val compare_with_classes(Builder& b, const OneHot& op) {
  const DataType type = op.indices.type() == DataType::Int32 ? DataType::Int32 : DataType::Int64;
  const Val depth = b.cast(b.reshape(op.depth, {}), type);
  Val indices = b.cast(op.indices, type);
  // Not `wrap`: an index below -depth is valid here, and must stay negative.
  if (op.wraps && indices.range().min < 0) indices = b.where(indices < 0, indices + depth, indices);

  const int later_axes = op.axis < 0 ? -op.axis - 1 : indices.rank() - op.axis;
  const Val classes = b.place(b.iota(depth, type), 0, later_axes + 1);
  const Val hit = b.equal(b.unsqueeze(indices, {op.axis}), classes);
  return op.off.is(0) && op.on.is(1) ? b.cast(hit, op.on.type()) : b.where(hit, op.on, op.off);
}

OneHot read(Builder& b, const Match& node) {
  const Val values = node.input(2);
  return {node.input(0),          node.input(1),        b.gather(values, 0, 0),
          b.gather(values, 1, 0), node.integer("axis"), node.opset() >= 11};
}

bool has_no_depth(const Match& node) { return node.input(1).is_constant() && node.input(1).number() < 1; }

Replacement one_hot(Builder& b, const Match& node) {
  if (node.inputs().size() != 3 || has_no_depth(node)) return {};
  return compare_with_classes(b, read(b, node));
}

Replacement one_hot_malformed(Builder& b, const Match& node) {
  if (node.inputs().size() == 4) {
    const Val on = b.reshape(node.input(2), {});
    const Val off = b.reshape(node.input(3), {});
    return compare_with_classes(b, {node.input(0), node.input(1), off, on, node.integer("axis"), false});
  }
  if (!node.input(1).is(-1)) return {};
  b.if_refused(
      "a depth of -1 means max(indices) + 1, so its output size depends on the data. Pass num_classes to one_hot");
  OneHot op = read(b, node);
  op.depth = b.reduce("ReduceMax", op.indices, axes_from(0, op.indices.rank()), false) + 1;
  op.wraps = false;
  return compare_with_classes(b, op);
}

}  // namespace

extern const Rule kOneHot = {
    .name = "one-hot",
    .ops = "OneHot",
    .any_form = true,
    .summary = "Compares the indices with every class.",
    .details = R"(
    OneHot(i, depth, [0, 1])     ->  Cast(Equal(Unsqueeze(i), Range(depth)))
    OneHot(i, depth, [off, on])  ->  Where(Equal(Unsqueeze(i), Range(depth)), on, off)

From opset 11 on, an index in [-depth, -1] counts from the end. Any other index out of range gives all `off`. The depth
may be a dynamic size.
)",
    .rewrite = one_hot,
};

extern const Rule kOneHotMalformed = {
    .name = "one-hot-malformed",
    .ops = "OneHot",
    .fidelity = Fidelity::Repair,
    .stage = Stage::Idiom,
    .inputs = 4,
    .summary = "Repairs the invalid OneHot nodes that exporters leave.",
    .details = R"(
tf2onnx leaves TensorFlow's own `OneHot(i, depth, on, off)`, which gives all `off` for a negative index. PyTorch writes a
depth of -1 for `max(i) + 1`, which only a backend with data-dependent sizes can compute.
)",
    .rewrite = one_hot_malformed,
};

}  // namespace onnxfit
