#include "precision/masks.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "ops/traits.h"
#include "precision/magnitudes.h"

namespace onnxfit::precision {
namespace {

/// Whether every way from the value leads through steps that masks are built with, to a Softmax or to a test.
bool is_only_a_mask(const Value& constant) {
  bool meets_softmax = false;
  std::unordered_set<const Node*> seen;
  for (std::vector<const Value*> pending = {&constant}; !pending.empty();) {
    const Value& value = *pending.back();
    pending.pop_back();
    for (const Use& use : value.uses()) {
      const Node& node = *use.node;
      meets_softmax = meets_softmax || node.is("Softmax");
      if (node.is("Softmax") || has_trait(node, kMeasures | kCompares) || !seen.insert(&node).second) continue;
      if (!only_moves(node) && !node.is("Add Cast Max Mul Where")) return false;
      std::ranges::copy_if(node.outputs(), std::back_inserter(pending), holds_floats);
    }
  }
  return meets_softmax;
}

/// Null unless it has such elements, and no other that is large.
TensorPtr clamped(const Tensor& tensor, DataType type) {
  constexpr std::int64_t kMostElements = 1 << 24;
  const double lowest = finite_range(type).min / kHeadroom;
  if (tensor.size() > kMostElements || magnitude_of(tensor) < -lowest) return nullptr;
  std::vector<double> numbers = tensor.reals();
  for (double& number : numbers) {
    if (std::isfinite(number) && number <= lowest) number = kMaskedScore;
    if (std::isfinite(number) && std::abs(number) > -kMaskedScore) return nullptr;
  }
  return Tensor::of_reals(tensor.type(), tensor.dims(), numbers);
}

}  // namespace

bool clamp_masks(Graph& graph, DataType type) {
  bool any = false;
  const auto replacement = [&](const Value& value, const Tensor& tensor) {
    TensorPtr lower = holds_floats(&value) && is_only_a_mask(value) ? clamped(tensor, type) : nullptr;
    any = any || lower;
    return lower;
  };
  for (Value* stored : graph.initializers()) {
    if (TensorPtr tensor = replacement(*stored, *stored->facts.constant))
      stored->set_facts(Facts::of(std::move(tensor)));
  }
  for (Node& node : graph.nodes()) {
    const TensorPtr* given = node.is("Constant ConstantOfShape") ? node.get<TensorPtr>("value") : nullptr;
    if (TensorPtr tensor = given ? replacement(*node.output(), **given) : nullptr)
      node.set({"value", std::move(tensor)});
  }
  return any;
}

}  // namespace onnxfit::precision
