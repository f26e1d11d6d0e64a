#include "split/work.h"

#include <algorithm>
#include <cmath>

#include "analysis/op_table.h"

namespace onnxfit {
namespace {

using analysis::OpTable;

constexpr double kNominalSize = 100;
constexpr double kNominalTrips = 16;
/// A hostile shape must not make a sum infinite.
constexpr double kMostWork = 1e30;
/// Next to nothing, so that no tensor is made larger on the target just to give it the work.
constexpr double kCostOfMoving = 1.0 / 256;

class Estimator {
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

  double elements(const Value* value) const {
    if (!value) return 0;
    if (!value->facts.shape) return nominal_size(value);
    double count = 1;
    for (int axis = 0; axis < value->facts.rank(); ++axis) count = std::min(count * size(value, axis), kMostWork);
    return count;
  }

 private:
  double nominal_size(const Value* value) const {
    const auto found = nominal_sizes_.find(value);
    return found == nominal_sizes_.end() ? kNominalSize : found->second;
  }

  /// Counts a negative axis from the end. It is 1 for an axis that the value does not have.
  double size(const Value* value, int axis) const {
    const int rank = value ? value->facts.rank().value_or(0) : 0;
    if (axis < -rank || axis >= rank) return 1;
    const std::optional<std::int64_t> known = (*value->facts.shape)[axis < 0 ? axis + rank : axis].value();
    return known ? static_cast<double>(*known) : nominal_size(value);
  }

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
    enum class Formula { Conv, QuantizedConv, ConvTranspose, MatMul, Contraction, Recurrent, Attention };
    static const OpTable<Formula> formulas = {
        {"Conv ConvInteger DeformConv", Formula::Conv},
        {"QLinearConv", Formula::QuantizedConv},
        {"ConvTranspose", Formula::ConvTranspose},
        {"MatMul MatMulInteger QLinearMatMul", Formula::MatMul},
        {"Gemm Einsum", Formula::Contraction},
        {"RNN GRU LSTM", Formula::Recurrent},
        {"Attention", Formula::Attention},
    };
    double made = 0;
    for (const Value* output : node.outputs()) made += output && output->facts.from_data ? elements(output) : 0;
    if (is_movement(node) || made == 0) return made * kCostOfMoving;

    const Value* first = node.input(0);
    const Value* second = node.input(1);
    const auto per_channel = [&](const Value* weights) { return elements(weights) / std::max(size(weights, 0), 1.0); };
    const Formula* formula = formulas.find(node);
    if (!formula) return std::max(made, elements(first));
    switch (*formula) {
      case Formula::Conv:
        return made * per_channel(second);
      case Formula::QuantizedConv:
        return made * per_channel(node.input(3));
      case Formula::ConvTranspose:
        return elements(first) * per_channel(second);
      case Formula::MatMul:
        return made * size(first, -1);
      case Formula::Contraction:  // Each of a matrix product's three sizes occurs in two of its three tensors.
        return std::max(made, std::sqrt(made * elements(first) * elements(second)));
      case Formula::Recurrent:
        return size(first, 0) * size(first, 1) * (elements(second) + elements(node.input(2)));
      case Formula::Attention:
        return 2 * elements(first) * size(second, -2);
    }
    return made;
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

bool is_movement(const Node& node) {
  static const OpTable<bool> moving = {
      {"Cast CastLike Concat Constant ConstantOfShape Dropout Expand Flatten Gather GatherElements GatherND Identity "
       "Pad "
       "Reshape SequenceAt SequenceConstruct Shape Size Slice Split Squeeze Tile Transpose Unsqueeze",
       true}};
  return moving.find(node) != nullptr;
}

}  // namespace onnxfit
