#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "rewrite/pass.h"
#include "target/legality.h"

namespace onnxfit {
namespace {

/// The nodes that lead to no output, readers first.
std::vector<Node*> dead_nodes(Graph& graph) {
  std::vector<Node*> dead;
  std::unordered_set<const Node*> is_dead;
  const auto is_unread = [&](const Value* value) {
    return !value || std::ranges::all_of(value->uses(), [&](const Use& use) { return is_dead.contains(use.node); });
  };
  for (Node& node : std::views::reverse(graph.nodes())) {
    if (!std::ranges::all_of(node.outputs(), is_unread)) continue;
    dead.push_back(&node);
    is_dead.insert(&node);
    for (const Graph* subgraph : node.subgraphs()) {
      for_each_node(*subgraph, [&](const Node& inner) { is_dead.insert(&inner); });
    }
  }
  return dead;
}

void erase_dead_code(PassContext& context, Graph& graph) {
  const auto is_in_the_way = [&](const Node* node) {
    const bool at_home = !node->op.domain().empty() || node->opset == context.setting.opset;
    return !at_home || is_refused(*node, context.setting.target);
  };
  if (const std::vector<Node*> dead = dead_nodes(graph); std::ranges::any_of(dead, is_in_the_way)) {
    std::vector<Value*> constants;
    for (Node* node : dead) {
      std::ranges::copy_if(node->inputs(), std::back_inserter(constants),
                           [](const Value* value) { return value && value->kind() == Value::Kind::Initializer; });
      context.rewritten.push_back(node->origin);
      graph.erase(*node);
    }
    erase_orphans(std::move(constants), graph, Reach::Model);
  }
  for (const Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) erase_dead_code(context, *subgraph);
  }
}

bool dead_code(PassContext& context) {
  erase_dead_code(context, *context.model.graph);
  return !context.rewritten.empty();
}

}  // namespace

extern const Rule kDeadCode = {
    .name = "dead-code",
    .stage = Stage::Model,
    .summary = "Removes the nodes that lead to no output, if one of them is refused or the opset changes.",
    .details = R"(
Exporters leave such nodes behind, and a backend refuses them although nothing needs their results.
)",
    .edit = dead_code,
};

}  // namespace onnxfit
