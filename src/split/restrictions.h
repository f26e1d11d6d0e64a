// What a cut has to respect, as the target's table and attempts at rewriting show it.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "rewrite/fit.h"

namespace onnxfit {

/// All is about the nodes and values of one model's main graph.
class Restrictions {
 public:
  /// `model` is analysed, and `fitted` is what rewriting made of all of it.
  Restrictions(const Model& model, const Fitted& fitted, const Target& target);

  /// Takes in the obstacles that remain in a rewritten copy of the model, or of a part. Returns whether any was news.
  bool learn(const Fitted& fitted, bool (*is_excused)(const Finding&) = nullptr);
  /// Bars cuts through the exporters' invalid patterns that were repaired in this rewritten copy of the model.
  void keep_repairs_whole(const Graph& graph, const Fitted& fitted);

  bool is_refused(const Node& node) const { return refused_.contains(&node); }
  /// An op that the target has a plugin for, and that ONNX Runtime is unlikely to have.
  bool needs_target(const Node& node) const { return plugins_.contains(&node); }
  /// Whether the tensor can be an input of the target's part, or an output.
  bool can_enter(const Value& value) const { return !barred_inputs_.contains(&value); }
  bool can_leave(const Value& value) const { return !barred_outputs_.contains(&value); }
  /// It can cross, but rewriting would rather do without it, or the backend gives it in another type.
  bool is_awkward(const Value& value) const { return awkward_.contains(&value); }
  /// Whether the backend needs what decides a size when it builds the model, so that no such tensor may enter.
  bool builds_sizes() const { return builds_sizes_; }

 private:
  using ValueSet = std::unordered_set<const Value*>;

  void bar_by_facts(const Graph& graph, const Target& target);
  void refuse(const Node& node);
  void learn_of(const Value& value);
  bool refuse_readers_of_sizes(const Graph& graph, ValueSet sources);

  bool builds_sizes_;
  std::unordered_map<std::string, const Value*> by_name_;
  std::unordered_map<int, const Node*> by_origin_;  // A node stands for those in its subgraphs.
  std::unordered_set<const Node*> refused_;
  std::unordered_set<const Node*> plugins_;
  ValueSet barred_inputs_;
  ValueSet barred_outputs_;
  ValueSet awkward_;
};

}  // namespace onnxfit
