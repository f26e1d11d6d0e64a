#include "passes/types/regions.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "target/legality.h"

namespace onnxfit {
namespace {

/// What the node reads and computes, and the inputs and outputs of its subgraphs.
std::vector<Value*> values_at(const Node& node) {
  std::vector<Value*> values = node.inputs();
  std::ranges::copy(node.outputs(), std::back_inserter(values));
  for (const Graph* subgraph : node.subgraphs()) {
    std::ranges::copy(subgraph->inputs, std::back_inserter(values));
    std::ranges::copy(subgraph->outputs(), std::back_inserter(values));
  }
  std::erase(values, nullptr);
  return values;
}

/// Sets of values that grow by joining.
class Groups {
 public:
  Value* leader(Value* value) {
    if (parents_.try_emplace(value, value).second) members.push_back(value);
    while (parents_[value] != value) value = parents_[value] = parents_[parents_[value]];
    return value;
  }

  void join(Value* a, Value* b) {
    Value* first = leader(a);
    parents_[leader(b)] = first;
  }

  std::vector<Value*> members;  // In the order of their appearance.

 private:
  std::unordered_map<Value*, Value*> parents_;
};

}  // namespace

std::vector<TypeRegion> find_regions(Graph& graph, TypeTest belongs) {
  Groups groups;
  for (const std::vector<Value*>& edge : {fed_inputs(graph), graph.outputs()}) {
    for (Value* value : edge) {
      if (value && belongs(value->facts.type)) groups.leader(value);
    }
  }
  std::vector<std::pair<Node*, Value*>> touches;
  for_each_node(graph, [&](Node& node) {
    std::vector<Value*> values = values_at(node);
    std::erase_if(values, [&](const Value* value) { return !belongs(value->facts.type); });
    for (Value* value : values) groups.join(values[0], value);
    if (!values.empty()) touches.emplace_back(&node, values[0]);
  });

  std::vector<TypeRegion> regions;
  std::unordered_map<const Value*, std::size_t> numbers;
  for (Value* value : std::vector(groups.members)) {
    const auto [entry, is_new] = numbers.emplace(groups.leader(value), regions.size());
    if (is_new) regions.emplace_back();
    regions[entry->second].values.push_back(value);
  }
  for (const auto& [node, value] : touches) regions[numbers[groups.leader(value)]].nodes.push_back(node);
  return regions;
}

std::vector<Use> uses_as_output(const Value& value) {
  std::vector<Use> uses;
  if (!value.is_graph_output()) return uses;
  std::ranges::copy_if(value.uses(), std::back_inserter(uses),
                       [](const Use& use) { return use.node->is_sink() && !use.node->graph().owner; });
  return uses;
}

bool is_edge(const Value& value) {
  return (value.kind() == Value::Kind::Input && !value.graph().owner) || !uses_as_output(value).empty();
}

std::set<const Value*> refused_edges(const PassContext& context) {
  std::set<const Value*> edges;
  for (const Finding& finding : review_frame(context.model, context.setting.target)) {
    if (finding.code == "input-type" || finding.code == "output-type") edges.insert(finding.value);
  }
  return edges;
}

Interposer::Interposer(PassContext& context, const Rule& rule) : context_(context), rule_(rule) {}

Value& Interposer::operator()(Value& value, std::span<const Use> uses, const std::function<Val(Builder&, Val)>& build) {
  const std::vector<Use> readers(uses.begin(), uses.end());
  Graph& graph = value.graph();
  const Node* producer = value.producer();
  if (producer && !places_.contains(producer)) {
    for (auto place = graph.nodes().begin(); place != graph.nodes().end(); ++place) places_[&*place] = place;
  }
  const auto next = producer ? std::next(places_[producer]) : graph.nodes().begin();

  // The new nodes are named after the value, and the report counts them to a node beside it.
  Node model;
  model.name = value.name;
  if (producer || !readers.empty()) model.origin = (producer ? producer : readers[0].node)->origin;
  Patch patch;
  Builder b(patch, context_.setting, rule_, model, 0);
  Value& result = *build(b, b.val(&value)).value();
  context_.record.absorb(patch.record);
  if (&result == &value) return value;

  patch.set_results({&result});
  erase_unused(patch);
  patch.set_results({});
  graph.splice(next == graph.nodes().end() ? graph.sink() : *next, patch.graph);
  for (const Use& use : readers) use.node->set_input(use.index, &result);
  if (result.is_graph_output() && value.kind() != Value::Kind::Input) {
    result.name = std::exchange(value.name, "");
    result.declared = std::exchange(value.declared, nullptr);
  }
  return result;
}

}  // namespace onnxfit
