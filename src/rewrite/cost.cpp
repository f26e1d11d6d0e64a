#include "rewrite/cost.h"
#include "ops/traits.h"

#include <algorithm>

namespace onnxfit {
namespace {

constexpr double kNominalSize = 64;

/// Counts each symbol as one number.
class Uniform final : public Measure {
 public:
  explicit Uniform(double symbol) : symbol_(symbol) {}

 private:
  // `8 * batch` must count for more than `batch`, or merging two axes would seem to save work.
  // A sum must not, or padding whose result we know would lose to padding whose result is a new symbol.
  double dynamic_size(const Value&, const Dim& size) const override {
    return std::max(size.largest_term(symbol_), symbol_);
  }
  double elements_without_rank(const Value&) const override { return symbol_ * symbol_; }

  double symbol_;
};

double elements_of(const Value* value, double symbol = kNominalSize) { return Uniform(symbol).elements(value); }

}  // namespace

double nominal_work(const Node& node) { return work_of(node, Uniform(kNominalSize)); }

Cost cost_of(const Patch& patch) {
  Cost cost{patch.record.assumptions.size(), patch.record.approximates(), 0, patch.graph.nodes().size()};
  for (const Node& node : patch.graph.nodes()) cost.work += nominal_work(node);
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
