// For backends that go wrong where two tensors share their memory.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Val times_one(Builder& b, Val x) {
  return b.op(x.type() == DataType::Bool ? Op("And") : Op("Mul"), {x, b.scalar(1, x.type())});
}

/// By ops that no backend takes for a mere view, or removes as it loads.
Val copy_of(Builder& b, Val x) {
  if (x.type() == DataType::Bool) return b.op("Not", {b.op("Not", {x})});
  if (is_float(x.type()) || b.choose(2) == 1) return times_one(b, x);
  return b.op("Tile", {x, b.ints(Ints(x.rank(), 1))});
}

Replacement view_of_copy(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  if (inputs[0].value()->uses().size() < 2) return {};
  inputs[0] = copy_of(b, inputs[0]);
  return b.again(node, inputs);
}

bool is_view(Val x) {
  return !x.is_constant() && x.produced_by("Cast DepthToSpace Dropout Flatten Identity Reshape Squeeze Unsqueeze");
}

/// A general rule, so that its failure is not what a report gives as the reason for an op that has rules of its own.
Replacement copy_of_view(Builder& b, const Match& node) {
  constexpr OpSet kInStep =
      "Abs Acos Add And Asin Atan Ceil Clip Cos Div Elu Equal Exp Floor Greater LeakyRelu Less Log Mul Neg Not Or Pow "
      "PRelu Relu Sigmoid Sin Softmax Sqrt Sub Sum Tan Tanh Xor";
  if (!node.is(kInStep)) return {};
  Vals inputs = node.inputs();
  if (std::ranges::none_of(inputs, is_view)) return {};
  for (Val& input : inputs) {
    if (is_view(input)) input = times_one(b, input);
  }
  return b.again(node, inputs);
}

Replacement identity_copy(Builder& b, const Match& node) { return copy_of(b, node.input(0)); }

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

extern const Rule kCopyOfView = {
    .name = "copy-of-view",
    .ops = "*",
    .summary = "Copies a tensor that was just reshaped, for a backend that would read it in its old layout.",
    .details = R"(
    Relu(Reshape(x, shape))  ->  Relu(Reshape(x, shape) * 1)

It applies to elementwise ops and Softmax.
)",
    .rewrite = copy_of_view,
};

extern const Rule kIdentityCopy = {
    .name = "identity-copy",
    .ops = "Identity",
    .summary = "Makes a real copy, where a graph output needs a node of its own and Identity will not do.",
    .details = R"(
    Identity(x)  ->  x * 1
)",
    .rewrite = identity_copy,
};

}  // namespace onnxfit
