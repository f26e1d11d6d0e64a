#include <algorithm>
#include <array>

#include "rewrite/builder.h"
#include "support/text.h"

namespace onnxfit {
namespace {

struct Fusion {
  OpSet producers;
  OpSet readers;
};

/// The neighbours that graph optimisers are known to merge wrongly.
constexpr auto kFusions = std::to_array<Fusion>({
    {"Add", "LayerNormalization"},
    {"Add", "Log"},
    {"Add Expand ReduceL2 ReduceSum", "Div"},
    {"Cast", "Cast"},
    {"Concat", "Slice"},
    {"Conv", "Add Sub"},
    {"DequantizeLinear", "Add Concat Mul"},
    {"Div Mul", "Erf"},
    {"Div Mul Transpose", "MatMul"},
    {"Div MatMul Sigmoid", "Mul"},
    {"Gemm", "Elu HardSigmoid LeakyRelu Relu Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu"},
    {"Elu HardSigmoid Mul Reciprocal Tanh", "Mul"},
    {"Gemm", "Transpose"},
    {"Log", "Sub"},
    {"Mul", "Add"},
    {"MatMul", "Div"},
    {"Pad", "AveragePool MaxPool"},
    {"Pow", "Add BatchNormalization Div Mul Neg Sub"},
    {"Pow", "ReduceMean"},
    {"Relu", "Clip"},
});

bool may_be_fused(Val x, Op reader) {
  const Node* producer = x && !x.is_constant() ? x.value()->producer() : nullptr;
  const auto is_pair = [&](const Fusion& fusion) {
    return fusion.readers.contains(reader) && producer->is(fusion.producers);
  };
  if (!producer) return x && x.value()->kind() == Value::Kind::Input && reader == "Concat";
  // A reader that is merged into what it reads can overwrite an output. Any activation may be merged into a MatMul.
  const bool activates = has_trait(reader, kElementwise) && producer->is("MatMul");
  return x.value()->is_graph_output() || activates || std::ranges::any_of(kFusions, is_pair);
}

/// The builder that merges a constant into a Conv also sees through a node of one input.
Val lasting_copy(Builder& b, Val x, bool lasts_longer) {
  if (!x.value()->producer()) return b.op("Identity", {x});
  if (lasts_longer || x.produced_by("Conv") || x.value()->is_graph_output()) return b.op("Max", {x, x});
  if (x.facts().rank() <= 0) return b.op("Max", {x});
  const Val copy = b.op("Concat", {x}, {{"axis", 0}});
  return b.accepts(copy) ? copy : b.op("Max", {x, x});
}

/// A general rule, so that its failure is not what a report gives as the reason for an op that has rules of its own.
Replacement fusion_barrier(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  const auto is_fused = [&](Val x) { return may_be_fused(x, node.op()); };
  if (std::ranges::none_of(inputs, is_fused)) return {};
  for (Val& x : inputs) {
    if (!is_fused(x)) continue;
    // The optimisers that merge these drop a Concat of one input first.
    const Node* transpose = x.produced_by("Transpose");
    const bool is_attention = transpose && b.val(transpose->input(0)).produced_by("Softmax");
    x = lasting_copy(b, x, is_attention || node.is("Erf ReduceMean Slice"));
  }
  return b.again(node, inputs);
}

}  // namespace

extern const Rule kFusionBarrier = {
    .name = "fusion-barrier",
    .ops = "*",
    .summary = "Puts a copy between two nodes that a backend's optimiser would merge wrongly.",
    .details = R"(
    MaxPool(Pad(x))  ->  MaxPool(Concat(Pad(x)))

The copy is a Concat or a Max of one input, which optimisers leave in place. Of a Conv's result or of an output it is
`Max(x, x)`, and of an input an Identity.
)",
    .rewrite = fusion_barrier,
};

}  // namespace onnxfit
