#include "user_rules/expansion.h"

#include <algorithm>

#include "analysis/analyse.h"
#include "opset/schema.h"
#include "rewrite/search.h"

namespace onnxfit {
namespace {

/// A few of a model's functions that each call the next twice stand for more nodes than fit in memory.
constexpr std::int64_t kMostNodesAdded = 1 << 20;

class Expansion {
 public:
  Expansion(const Model& model, const UserRules& rules) : model_(clone(model)), rules_(rules) {}

  /// Returns the ops that a definition stood in for.
  std::set<std::string_view> expand() {
    rules_.attach(model_);
    expand(*model_.graph);
    return replaced_;
  }

  /// The model's own opset is kept if the bodies can be spelled in it, so that its other nodes stay as they are.
  Model finish(std::string_view prefix) && {
    analyse(model_);
    int opset = model_.opset();
    for_each_node(*model_.graph, [&](Node& node) {
      if (spell(node, model_.opset(), Reach::OwnGraph) || schema_violation(node))
        opset = std::max(opset, newest_in_bodies_);
    });
    int count = 0;
    const auto name = [&](Value* value) {
      if (value && value->name.empty()) value->name = cat(prefix, count++);
    };
    for_each_node(*model_.graph, [&](Node& node) {
      spell(node, opset, Reach::OwnGraph);
      for (const Graph* subgraph : node.subgraphs()) {
        std::ranges::for_each(subgraph->inputs, name);
        std::ranges::for_each(subgraph->outputs(), name);
      }
      std::ranges::for_each(node.inputs(), name);
      std::ranges::for_each(node.outputs(), name);
      const std::string_view domain = node.op.domain();
      if (!domain.empty() && std::ranges::count(model_.imports, domain, &OpsetImport::domain) == 0)
        model_.imports.push_back({std::string(domain), node.opset});
    });
    for (OpsetImport& import : model_.imports) {
      if (import.is_standard()) import.version = opset;
    }
    if (!has_calls_ && budget_ > 0) model_.functions.clear();
    model_.path.clear();
    analyse(model_);
    return std::move(model_);
  }

 private:
  void expand(Graph& graph) {
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
      Node& node = *next++;
      if (const std::unique_ptr<Graph> body = body_of(node)) {
        next = std::prev(next, replace(node, *body));  // They may need expanding in turn.
        continue;
      }
      infer(node);
      for (Graph* subgraph : node.subgraphs()) expand(*subgraph);
    }
  }

  /// The model's own functions are opened too, since they may hold such ops.
  std::unique_ptr<Graph> body_of(const Node& node) {
    if (budget_ <= 0) return nullptr;
    if (find_function(model_, node)) {
      std::unique_ptr<Graph> body = local_function_body(model_, node).graph;
      has_calls_ = has_calls_ || !body;
      return body;
    }
    std::unique_ptr<Graph> body = rules_.is_on_trust(node.op) ? rules_.body_of(node) : nullptr;
    for (std::size_t i = 0; body && i < node.outputs().size(); ++i) {
      if (!body->outputs()[i] && node.output(i) && !node.output(i)->uses().empty()) return nullptr;
    }
    if (body) replaced_.insert(node.op.qualified());
    return body;
  }

  /// Returns the number of nodes that took its place.
  std::ptrdiff_t replace(Node& call, Graph& body) {
    Patch patch;
    std::vector<Value*> results = body.outputs();
    patch.graph.splice(patch.graph.sink(), body);
    for (Value*& result : results) {
      if (!result) continue;
      // Each output keeps its name, so it needs a node of its own.
      Node& identity = patch.graph.add_node("Identity", model_.opset());
      identity.set_inputs({result});
      result = &identity.add_output();
    }
    patch.set_results(results);
    for (std::size_t i = 0; i < body.inputs.size(); ++i) {
      if (call.input(i)) replace_uses(*body.inputs[i], *call.input(i));
    }
    for_each_node(patch.graph, [&](Node& node) {
      node.name = label(call);
      node.origin = call.origin;
      node.made_by = call.made_by;
      if (node.op.domain().empty()) newest_in_bodies_ = std::max(newest_in_bodies_, node.opset);
    });
    const std::ptrdiff_t added = std::ssize(patch.graph.nodes());
    budget_ -= added + 1;
    splice(call, patch, Reach::OwnGraph);
    return added;
  }

  Model model_;
  const UserRules& rules_;
  std::set<std::string_view> replaced_;
  std::int64_t budget_ = kMostNodesAdded;
  int newest_in_bodies_ = 0;
  bool has_calls_ = false;  // Whether one of the model's own functions could not be opened.
};

}  // namespace

std::optional<Model> expand_definitions(const Model& model, const UserRules& rules, std::string_view prefix,
                                        std::set<std::string_view>& replaced) {
  const auto is_on_trust = [&](const UserRule& rule) { return rules.is_on_trust(rule.function().op); };
  if (std::ranges::none_of(rules.all(), is_on_trust)) return std::nullopt;
  Expansion expansion(model, rules);
  const std::set<std::string_view> ops = expansion.expand();
  if (ops.empty()) return std::nullopt;
  replaced.insert(ops.begin(), ops.end());
  return std::move(expansion).finish(prefix);
}

}  // namespace onnxfit
