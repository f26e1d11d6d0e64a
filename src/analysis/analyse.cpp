#include "analysis/analyse.h"

#include <algorithm>
#include <unordered_set>

namespace onnxfit {
namespace {

std::size_t place_among(const std::vector<Value*>& values, const Value& value) {
  return std::ranges::find(values, &value) - values.begin();
}

/// Loop's body gives its condition ahead of the values that the node gives.
std::size_t first_result(const Node& owner) { return owner.is("Loop") ? 1 : 0; }

/// The values whose elements go into those of `value`. Some may be null.
std::vector<Value*> sources(const Value& value) {
  if (const Node* node = value.producer()) {
    if (has_trait(*node, kMeasures)) return {};
    if (node->is("CastLike")) return {node->input(0)};
    const std::vector<Graph*> bodies = node->subgraphs();
    if (bodies.empty()) return node->inputs();
    const std::size_t place = place_among(node->outputs(), value);
    std::vector<Value*> found = {node->is("Loop") ? node->input(place + 2) : nullptr};
    for (const Graph* body : bodies) found.push_back(body->sink().input(place + first_result(*node)));
    return found;
  }
  const Graph& body = value.graph();
  if (value.kind() != Value::Kind::Input || !body.owner) return {};
  const std::size_t place = place_among(body.inputs, value);
  if (body.owner->is("Loop")) {
    return place < 2 ? std::vector<Value*>{} : std::vector{body.owner->input(place), body.sink().input(place - 1)};
  }
  const auto* scanned = body.owner->get<std::int64_t>("num_scan_inputs");
  const bool carried = scanned && static_cast<std::int64_t>(body.inputs.size() - place) > *scanned;
  return {body.owner->input(place), carried ? body.sink().input(place) : nullptr};
}

}  // namespace

void mark_shape_values(Graph& graph) {
  std::vector<Value*> pending = graph.outputs();
  std::erase_if(pending, [](const Value* output) { return !output || !output->feeds_shape; });
  std::unordered_set<const Graph*> inside;
  std::unordered_set<Value*> changed;  // A size is taken not to overflow, so this matters to inference.
  const auto enter = [&](Graph& scope) {
    inside.insert(&scope);
    for (Value* input : scope.inputs) input->feeds_shape = false;
    for (Value* initializer : scope.initializers()) initializer->feeds_shape = false;
  };
  enter(graph);
  for_each_node(graph, [&](Node& node) {
    for (Graph* subgraph : node.subgraphs()) enter(*subgraph);
    for (Value* output : node.outputs()) {
      if (output && std::exchange(output->feeds_shape, false) && node.analysed) changed.insert(output);
    }
    std::ranges::copy(size_operands(node), std::back_inserter(pending));
  });
  while (!pending.empty()) {
    Value* value = pending.back();
    pending.pop_back();
    if (!value || value->feeds_shape || !inside.contains(&value->graph())) continue;
    value->feeds_shape = true;
    if (changed.erase(value) == 0 && value->producer()) value->producer()->analysed = false;
    std::ranges::copy(sources(*value), std::back_inserter(pending));
  }
  std::ranges::for_each(changed, [](const Value* value) { value->producer()->analysed = false; });
}

void analyse(Model& model) { analyse(model, infer); }

void analyse_again(Model& model) { analyse(model, infer_again); }

void forget_analysis(Graph& graph) {
  for (Node& node : graph.nodes()) node.analysed = false;  // One that has subgraphs never is.
}

void analyse(Model& model, const std::function<void(Node&)>& step) {
  Graph& graph = *model.graph;
  for (Value* input : fed_inputs(graph)) infer_input(*input);
  for (Value* output : graph.outputs()) {
    if (output) output->feeds_shape = false;
  }
  mark_shape_values(graph);
  for (Node& node : graph.nodes()) step(node);
}

}  // namespace onnxfit
