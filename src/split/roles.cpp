#include "split/roles.h"

#include <algorithm>
#include <ranges>

#include "graph/queries.h"
#include "ops/traits.h"
#include "opset/schema.h"

namespace onnxfit {

bool measures(const Node& node) {
  return (node.is("Shape Size")) && node.input(0) && node.output() && node.outputs().size() == 1;
}

Roles::Roles(const Graph& graph, const Restrictions& restrictions) : restrictions_(restrictions) {
  find_needed(graph);
  if (restrictions.builds_sizes()) find_sizes();
  assign(graph);
}

bool Roles::can_enter(const Value& value) const { return restrictions_.can_enter(value) && !sizes_.contains(&value); }

void Roles::find_needed(const Graph& graph) {
  // For each value that is needed, the first node that reads it.
  std::unordered_map<const Value*, const Node*> readers;
  for (const Value* output : graph.outputs()) readers[output] = &graph.sink();
  const auto is_needed = [&](const Value* value) { return value && !value->facts.constant && readers.contains(value); };
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (std::ranges::none_of(node.outputs(), is_needed)) continue;
    Role& role = roles_.emplace_back(&node);
    for (const Value* value : reads(node)) {
      if (!value->facts.constant && std::exchange(readers[value], &node) != &node) role.reads.push_back(value);
    }
  }
  std::ranges::reverse(roles_);
  for (int i = 0; i < std::ssize(roles_); ++i) positions_[roles_[i].node] = i;
}

/// Like `feeds_shape`, but only for the nodes that may end up on the target.
void Roles::find_sizes() {
  for (const Role& role : std::views::reverse(roles_)) {
    const Node& node = *role.node;
    if (restrictions_.is_refused(node)) continue;
    for (const Value* operand : size_operands(node)) sizes_.insert(operand);
    const bool passes_on = !measures(node) && std::ranges::any_of(node.outputs(), [&](const Value* output) {
      return sizes_.contains(output);
    });
    for (const Value* value : role.reads) {
      if (passes_on || (value->feeds_shape && !node.subgraphs().empty())) sizes_.insert(value);
    }
  }
}

void Roles::assign(const Graph& graph) {
  // What the target can neither compute nor be given.
  std::unordered_set<const Value*> out_of_reach;
  for (const Value* input : fed_inputs(graph)) {
    if (!restrictions_.can_enter(*input)) out_of_reach.insert(input);
  }
  const auto is_out_of_reach = [&](const Value* value) { return out_of_reach.contains(value); };
  const auto is_repeated = [&](const Value* value) { return value->producer() && roles_[source_of(*value)].repeated; };
  const auto is_particular = [](const Value* value) {
    return value && (value->facts.from_data || value->is_graph_output());
  };
  const auto is_stranded = [&](const Value* value) {
    return value && value->is_graph_output() && !restrictions_.can_leave(*value);
  };
  const auto could_enter = [&](const Value* value) { return value && !value->facts.constant && can_enter(*value); };

  for (const Node& node : graph.nodes()) {
    const auto position = positions_.find(&node);
    bool refused = restrictions_.is_refused(node);
    if (position != positions_.end()) {
      Role& role = roles_[position->second];
      refused = refused || std::ranges::any_of(reads(node), is_out_of_reach) ||
                std::ranges::any_of(node.outputs(), is_stranded);
      role.refused = refused;
      role.repeated = std::ranges::none_of(node.outputs(), is_particular) && node.subgraphs().empty() &&
                      !is_random(node) && (measures(node) || std::ranges::all_of(role.reads, is_repeated)) &&
                      !(refused && std::ranges::any_of(node.outputs(), could_enter));
      if (!role.repeated) continue;
    }
    if (refused) out_of_reach.insert(node.outputs().begin(), node.outputs().end());
  }
}

}  // namespace onnxfit
