#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// By ops that no backend takes for a mere view, or removes as it loads.
Val copy_of(Builder& b, Val x) {
  if (x.type() == DataType::Bool) return b.op("Not", {b.op("Not", {x})});
  if (is_float(x.type())) return b.op("Mul", {x, b.scalar(1, x.type())});
  return b.op("Tile", {x, b.ints(Ints(x.rank(), 1))});
}

Replacement view_of_copy(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  if (inputs[0].value()->uses().size() < 2) return {};
  inputs[0] = copy_of(b, inputs[0]);
  return b.again(node, inputs);
}

}  // namespace

extern const Rule kViewOfCopy = {
    .name = "view-of-copy",
    .ops = "Flatten Reshape Squeeze Unsqueeze",
    .summary = "Reshapes a copy, for a backend that would change the shape for a tensor's other readers too.",
    .details = R"(
    Reshape(x, shape)  ->  Reshape(x * 1, shape)
)",
    .rewrite = view_of_copy,
};

}  // namespace onnxfit
