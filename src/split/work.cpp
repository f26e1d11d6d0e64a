#include "split/work.h"

#include <algorithm>
#include <cmath>

namespace onnxfit {
namespace {

constexpr double kNominalSize = 100;
constexpr double kLargeSize = 2000;
constexpr double kNotablyMore = 1.1;
constexpr double kNominalTrips = 16;
/// A hostile shape must not make a sum infinite.
constexpr double kMostWork = 1e30;
/// Next to nothing, so that no tensor is made larger on the target just to give it the work.
constexpr double kCostOfMoving = 1.0 / 256;

class Estimator final : public Measure {
 public:
  struct Weights {
    double moving = 1;      ///< What moving an element counts for.
    bool generous = false;  ///< It takes the sizes that it has to guess for large.
  };

  Estimator(const KnownSizes& known, Weights weights) : known_(known), weights_(weights) {}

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
  double usual_guess() const { return weights_.generous ? kLargeSize : kNominalSize; }

  double nominal_size(const Value* value) const {
    const auto found = nominal_sizes_.find(value);
    return found == nominal_sizes_.end() ? usual_guess() : found->second;
  }

  double dynamic_size(const Value& value, const Dim& size) const override {
    const Shape& shape = *value.facts.shape;
    const auto known = known_.find(&value);
    if (known == known_.end() || known->second.size() != shape.size()) return nominal_size(&value);
    const auto is_it = [&](const Dim& axis) { return &axis == &size || axis == size; };
    return static_cast<double>(known->second.at(std::ranges::find_if(shape, is_it) - shape.begin()));
  }

  double elements_without_rank(const Value& value) const override {
    const auto known = known_.find(&value);
    return known == known_.end() ? nominal_size(&value) : static_cast<double>(element_count(known->second).value_or(0));
  }

  /// What is picked from a small tensor stays small. What is made to a size that the data gives need not.
  void choose_nominal_size(const Node& node) {
    const auto is_open = [&](const Value* value) {
      const auto is_static = [](const Dim& size) { return size.is_static(); };
      return value && !(value->facts.shape && std::ranges::all_of(*value->facts.shape, is_static)) &&
             !known_.contains(value);
    };
    if (std::ranges::none_of(node.outputs(), is_open)) return;
    double inherited = 0;
    double largest = node.is("Range ConstantOfShape Expand Tile Resize Upsample Loop") ? usual_guess() : 1;
    for (const Value* input : node.inputs()) {
      if (nominal_sizes_.contains(input)) inherited = std::max(inherited, nominal_size(input));
      largest = std::max(largest, elements(input));
    }
    for (const Value* output : node.outputs()) {
      if (is_open(output)) nominal_sizes_[output] = inherited > 0 ? inherited : std::min(largest, usual_guess());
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
    if (made == 0 || (weights_.moving < 1 && is_movement(node))) return made * weights_.moving;
    return onnxfit::work_of(node, *this);
  }

  const KnownSizes& known_;
  Weights weights_;
  std::unordered_map<const Value*, double> nominal_sizes_;
};

}  // namespace

bool work_rests_on_guesses(const Graph& graph, const KnownSizes& known) {
  const auto total = [&](bool generous) {
    Estimator estimator(known, {kCostOfMoving, generous});
    double work = 0;
    for (const Node& node : graph.nodes()) work += estimator.work_of(node);
    return work;
  };
  return total(true) > kNotablyMore * total(false);
}

std::vector<double> work_of_nodes(const Graph& graph, const KnownSizes& known) {
  Estimator estimator(known, {});
  std::vector<double> work;
  work.reserve(graph.nodes().size());
  for (const Node& node : graph.nodes()) work.push_back(estimator.work_of(node));
  return work;
}

Workload estimate_workload(const Graph& graph, const KnownSizes& known) {
  Estimator estimator(known, {.moving = kCostOfMoving});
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
