#include "rewrite/clone.h"

#include "rewrite/patch.h"

namespace onnxfit {
namespace {

GraphPtr clone_graph(const Graph& graph, const Node& owner, Copies& copies) {
  auto copy = std::make_shared<Graph>();
  copy->detach_like(owner.graph());
  copy->name = graph.name;
  const auto pair = [&](const Value& value, Value& twin) {
    twin.declared = value.declared;
    twin.promised = value.promised;
    copies[&value] = &twin;
  };
  for (const Value* input : fed_inputs(graph)) pair(*input, copy->add_input(""));
  for (const Value* initializer : graph.initializers())
    copies[initializer] = &copy->add_initializer(initializer->facts.constant);
  for (const Node& node : graph.nodes()) {
    Node& twin = copy_into(*copy, node);
    twin.set_inputs(copies_of(node.inputs(), copies));
    twin.name = owner.name;
    twin.origin = owner.origin;
    twin.made_by = owner.made_by;
    for (std::size_t i = 0; i < node.outputs().size(); ++i) {
      if (node.output(i)) pair(*node.output(i), *twin.output(i));
    }
    clone_subgraphs(twin, copies);
  }
  copy->sink().set_inputs(copies_of(graph.outputs(), copies));
  return copy;
}

}  // namespace

std::vector<Value*> copies_of(const std::vector<Value*>& values, const Copies& copies) {
  std::vector<Value*> found;
  found.reserve(values.size());
  for (Value* value : values) found.push_back(copies.contains(value) ? copies.at(value) : value);
  return found;
}

Node& clone_subgraphs(Node& node, Copies& copies) {
  for (Attribute& attribute : node.attributes) {
    if (const auto* graph = attribute.as<GraphPtr>()) {
      const GraphPtr copy = clone_graph(**graph, node, copies);
      copy->owner = &node;
      attribute.payload = copy;
    }
  }
  return node;
}

const Graph* branch_taken(const Node& node, const Facts& condition) {
  if (!condition.constant || condition.constant->size() != 1 || condition.type != DataType::Bool) return nullptr;
  const auto* branch = node.get<GraphPtr>(condition.constant->integer(0) != 0 ? "then_branch" : "else_branch");
  return branch ? branch->get() : nullptr;
}

}  // namespace onnxfit
