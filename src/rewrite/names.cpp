#include "rewrite/tidy.h"

#include <algorithm>
#include <string>
#include <utility>

#include "support/hash_table.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// It keeps views of the names, which must not change afterwards.
class Names {
 public:
  explicit Names(std::size_t expected) { taken_.reserve(expected); }

  /// Whether the name was still free.
  bool take(const std::string& name) { return name.empty() || taken_.insert(name).second; }

  /// Sets `name` to the stem, with a number if that is taken.
  void give(std::string& name, const std::string& stem) {
    name = stem;
    if (take(name)) return;
    int& repeats = repeats_[stem];
    do {
      name = cat(stem, "_", ++repeats);
    } while (!take(name));
  }

 private:
  HashSet<std::string_view> taken_;
  HashMap<std::string, int> repeats_;
};

void name_nodes(Graph& graph) {
  Names names(graph.nodes().size());
  std::vector<Node*> pending;
  for_each_node(graph, [&](Node& node) {
    if (!node.made_by.empty() || !names.take(node.name)) pending.push_back(&node);
  });
  for (Node* node : pending) names.give(node->name, cat(node->name, node->made_by.empty() ? "" : cat("/", node->op)));
}

/// Adds the values in and under `graph` that bear the name of one which is `visible` where they are defined.
void find_shadows(const Graph& graph, HashSet<std::string_view>& visible, std::vector<Value*>& shadows) {
  std::vector<std::string_view> own;
  const auto define = [&](Value* value) {
    if (!value || value->name.empty()) return;
    if (visible.insert(value->name).second) {
      own.emplace_back(value->name);
    } else if (graph.owner) {
      shadows.push_back(value);
    }
  };
  std::ranges::for_each(fed_inputs(graph), define);
  std::ranges::for_each(graph.initializers(), define);
  for (const Node& node : graph.nodes()) {
    for (const Graph* subgraph : node.subgraphs()) find_shadows(*subgraph, visible, shadows);
    std::ranges::for_each(node.outputs(), define);
  }
  for (const std::string_view name : own) visible.erase(name);
}

/// A file refers to values by name, and a rewrite can make a subgraph read an outer value whose name it uses for one of
/// its own. So those lose their names, which are returned.
std::vector<std::pair<Value*, std::string>> unname_shadows(const Graph& graph) {
  if (std::ranges::all_of(graph.nodes(), [](const Node& node) { return node.subgraphs().empty(); })) return {};
  HashSet<std::string_view> visible;
  std::vector<Value*> shadows;
  find_shadows(graph, visible, shadows);
  std::vector<std::pair<Value*, std::string>> former;
  former.reserve(shadows.size());
  for (Value* value : shadows) former.emplace_back(value, std::exchange(value->name, ""));
  return former;
}

void name_values(Graph& graph) {
  const std::vector<std::pair<Value*, std::string>> shadows = unname_shadows(graph);
  Names names(2 * graph.nodes().size());
  const auto take_given = [&](const Graph& each) {
    for (const Value* value : each.inputs) names.take(value->name);
    for (const Value* value : each.initializers()) names.take(value->name);
  };
  take_given(graph);
  for_each_node(graph, [&](const Node& node) {
    for (const Graph* subgraph : node.subgraphs()) take_given(*subgraph);
    for (const Value* value : node.outputs()) {
      if (value) names.take(value->name);
    }
  });
  for (const auto& [value, name] : shadows) names.give(value->name, name);
  for_each_node(graph, [&](const Node& node) {
    for (Value* value : node.inputs()) {
      if (value && value->name.empty()) names.give(value->name, cat(label(node), "_const"));
    }
    for (Value* value : node.outputs()) {
      if (value && value->name.empty()) names.give(value->name, cat(node.name, "_output"));
    }
    for (const Graph* subgraph : node.subgraphs()) {
      for (const std::vector<Value*>& values : {subgraph->inputs, subgraph->outputs()}) {
        for (Value* value : values) {
          if (value && value->name.empty()) names.give(value->name, cat(label(node), "_value"));
        }
      }
    }
  });
}

}  // namespace

void assign_names(Graph& graph) {
  name_nodes(graph);
  name_values(graph);
}

}  // namespace onnxfit
