#include "ops/traits.h"

#include <algorithm>

#include "ops/registry.h"
#include "opset/schema.h"

namespace onnxfit {
namespace {

bool may_be_training(const Node& dropout) {
  if (dropout.opset < 7) {
    const auto* is_test = dropout.get<std::int64_t>("is_test");
    return !is_test || *is_test == 0;
  }
  const Value* training = dropout.input(2);
  if (!training) return false;
  const TensorPtr& flag = training->facts.constant;
  return !flag || flag->type() != DataType::Bool || flag->size() != 1 || flag->integer(0) != 0;
}

}  // namespace

bool has_trait(Op op, Traits traits) { return (inference::definition_of(op).traits & traits) != 0; }

bool is_elementwise(const Node& node) { return has_trait(node, kElementwise) && !node.attribute("axis"); }

bool only_moves(const Node& node) {
  const auto* reduction = node.get<std::string>("reduction");
  return inference::definition_of(node.op).moved && (!reduction || *reduction == "none");
}

bool moves_input(const Node& node, std::size_t index) { return inference::definition_of(node.op).moved.has(index); }

bool is_movement(const Node& node) {
  return only_moves(node) || has_trait(node, kConverts | kMeasures | kGenerates) ||
         node.is("Dropout SequenceAt SequenceConstruct");
}

std::vector<Value*> size_operands(const Node& node) {
  std::vector<Value*> operands;
  const inference::Positions sizes = inference::definition_of(node.op).sizes;
  for (std::size_t i = 0; sizes && i < node.inputs().size(); ++i) {
    if (sizes.has(i) && node.input(i)) operands.push_back(node.input(i));
  }
  // The trip count is the first size of a stacked output.
  const bool stacks = node.is("Loop") && node.outputs().size() + 2 > node.inputs().size();
  if (stacks && node.input(0)) operands.push_back(node.input(0));
  return operands;
}

bool is_random(const Node& node) {
  if (node.is("Dropout")) return may_be_training(node);
  if (has_trait(node, kRandom)) return true;
  return std::ranges::any_of(node.subgraphs(),
                             [](const Graph* graph) { return std::ranges::any_of(graph->nodes(), is_random); });
}

bool is_inferred(const Node& node) {
  return inference::definition_of(node.op).describe || op_version(node.op, node.opset) != 0;
}

double Measure::size(const Value* value, int axis) const {
  const int rank = value ? value->facts.rank().value_or(0) : 0;
  if (axis < -rank || axis >= rank) return 1;
  const Dim& size = (*value->facts.shape)[axis < 0 ? axis + rank : axis];
  return size.is_static() ? static_cast<double>(*size.value()) : dynamic_size(*value, size);
}

double Measure::elements(const Value* value) const {
  constexpr double kMost = 1e30;  // A hostile shape must not make a sum infinite.
  if (!value) return 0;
  if (!value->facts.shape) return elements_without_rank(*value);
  double count = 1;
  for (int axis = 0; axis < value->facts.rank(); ++axis) count = std::min(count * size(value, axis), kMost);
  return count;
}

double work_of(const Node& node, const Measure& measure) {
  if (const auto work = inference::definition_of(node.op).work) return work(node, measure);
  if (has_trait(node, kView | kMeasures) && !node.is("Identity")) return 1;
  return std::max(inference::work_of_results(node, measure), measure.elements(node.input(0)));
}

}  // namespace onnxfit
