#include "rewrite/cost.h"

#include <algorithm>

namespace onnxfit {
namespace {

constexpr double kNominalSize = 64;

/// `8 * batch` must count for more than `batch`, or merging two axes would seem to save work.
/// A sum must not, or padding whose result we know would lose to padding whose result is a new symbol.
double size_of(const Dim& dim, double dynamic_size) {
  return std::max(dim.largest_term(dynamic_size), dim.is_static() ? 0 : dynamic_size);
}

double elements_of(const Value* value, double dynamic_size = kNominalSize) {
  if (!value) return 0;
  if (!value->facts.shape) return dynamic_size * dynamic_size;
  double count = 1;
  for (const Dim& dim : *value->facts.shape) count *= size_of(dim, dynamic_size);
  return count;
}

double work_of(const Node& node) {
  if (node.is("Reshape") || node.is("Flatten") || node.is("Squeeze") || node.is("Unsqueeze") || node.is("Shape"))
    return 1;
  double work = 0;
  for (const Value* output : node.outputs()) work += elements_of(output);
  const Value* first = node.input(0);
  if (node.is("MatMul") && first->facts.rank() > 0) return work * size_of(first->facts.shape->back(), kNominalSize);
  if (node.is("Conv") && node.input(1)->facts.rank() > 0) {
    return work * elements_of(node.input(1)) / std::max(1.0, size_of(node.input(1)->facts.shape->front(), 1));
  }
  // Reductions and the like cost what they read.
  return node.is("Gather") || node.is("Slice") ? work : std::max(work, elements_of(first));
}

}  // namespace

Cost cost_of(const Patch& patch) {
  Cost cost{patch.record.assumptions.size(), patch.record.approximates(), 0, patch.graph.nodes().size()};
  for (const Node& node : patch.graph.nodes()) cost.work += work_of(node);
  for (const Value* constant : patch.graph.initializers()) cost.work += elements_of(constant);
  return cost;
}

Growth growth_of(const Patch& patch, const Node& replaced) {
  double before = 1;
  for (const Value* value : replaced.inputs()) before = std::max(before, elements_of(value));
  for (const Value* value : replaced.outputs()) before = std::max(before, elements_of(value));
  Growth growth;
  for (const Node& node : patch.graph.nodes()) {
    for (const Value* value : node.outputs()) {
      if (!value || !value->facts.shape) continue;
      if (const double factor = elements_of(value) / before; factor > growth.factor)
        growth = {factor, elements_of(value, 1)};
    }
  }
  return growth;
}

}  // namespace onnxfit
