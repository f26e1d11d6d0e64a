#include "split/work.h"

#include <algorithm>
#include <cmath>

namespace onnxfit {
namespace {

constexpr double kNominalSize = 100;
constexpr double kNominalTrips = 16;
/// A hostile shape must not make a sum infinite.
constexpr double kMostWork = 1e30;
/// Next to nothing, so that no tensor is made larger on the target just to give it the work.
constexpr double kCostOfMoving = 1.0 / 256;

class Estimator final : public Measure {
 public:
  /// Call it for the nodes in running order.
  double work_of(const Node& node) {
    choose_nominal_size(node);
    double work = std::max(own_work(node), 0.0);
    for (const Graph* subgraph : node.subgraphs()) {
      double body = 0;
      for (const Node& inner : subgraph->nodes()) body += work_of(inner);
      work = std::max(work, body * trips(node));
    }
    return std::min(work, kMostWork);
  }

 private:
  double nominal_size(const Value* value) const {
    const auto found = nominal_sizes_.find(value);
    return found == nominal_sizes_.end() ? kNominalSize : found->second;
  }

  double dynamic_size(const Value& value, const Dim&) const override { return nominal_size(&value); }
  double elements_without_rank(const Value& value) const override { return nominal_size(&value); }

  /// What is picked from a small tensor stays small.
  void choose_nominal_size(const Node& node) {
    double inherited = 0;
    double largest = 1;
    for (const Value* input : node.inputs()) {
      if (nominal_sizes_.contains(input)) inherited = std::max(inherited, nominal_size(input));
      largest = std::max(largest, elements(input));
    }
    for (const Value* output : node.outputs()) {
      if (output && !output->facts.dims()) {
        nominal_sizes_[output] = inherited > 0 ? inherited : std::min(largest, kNominalSize);
      }
    }
  }

  double trips(const Node& node) const {
    if (node.is("If")) return 1;
    const TensorPtr count = node.is("Loop") && node.input(0) ? node.input(0)->facts.constant : nullptr;
    const bool is_known = count && count->size() == 1 && is_integer(count->type());
    // An exporter writes a `while` loop with the largest count that there is.
    return is_known && count->real(0) < 1e9 ? count->real(0) : kNominalTrips;
  }

  double own_work(const Node& node) const {
    double made = 0;
    for (const Value* output : node.outputs()) made += output && output->facts.from_data ? elements(output) : 0;
    return is_movement(node) || made == 0 ? made * kCostOfMoving : onnxfit::work_of(node, *this);
  }

  std::unordered_map<const Value*, double> nominal_sizes_;
};

}  // namespace

Workload estimate_workload(const Graph& graph) {
  Estimator estimator;
  Workload load;
  for (const Node& node : graph.nodes()) {
    load.work[node.origin] = estimator.work_of(node);
    for (const Value* output : node.outputs()) {
      if (output) load.bytes[output->name] = estimator.elements(output) * bit_width(output->facts.type) / 8;
    }
  }
  return load;
}

}  // namespace onnxfit
