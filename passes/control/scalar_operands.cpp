#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement scalar_operands(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  if (std::ranges::all_of(inputs, [](Val x) { return x.facts().rank() == 0; })) return {};
  for (Val& input : inputs) input = b.reshape(input, {});
  return b.again(node, inputs);
}

}  // namespace

extern const Rule kScalarOperands = {
    .name = "scalar-operands",
    .ops = "If Range",
    .summary = "Makes a scalar of an operand that has one element.",
    .details = R"(
    If(condition: bool[1, 1])  ->  If(Reshape(condition, []))

Exporters write such operands, and ONNX Runtime takes them.
)",
    .rewrite = scalar_operands,
};

}  // namespace onnxfit
