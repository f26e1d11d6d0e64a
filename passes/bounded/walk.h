// Follows bounded tensors through a graph, and computes anew whatever they reach.
#pragma once

#include <set>
#include <unordered_map>

#include "passes/bounded/carry.h"

namespace onnxfit::bounded {

/// Whether a size starts to depend on the data here, in a way that has a bound.
bool is_source(const Node& node);

/// Builds into a patch, and leaves the graph as it is. Throws Declined.
class Walk {
 public:
  Walk(Patch& patch, Padder& pad, std::set<const Node*> starts);

  /// Takes the nodes of the main graph in order. Returns whether the patch replaces this one.
  bool visit(const Node& node);
  /// What stands for a value: itself, unless its node is replaced.
  Padded find(Value* value);

 private:
  bool is_reached(const Node& node) const;
  void carry(const Node& node);
  Tensors compute(const Node& node);
  Tensors compute_standard(const Match& node, Tensors in);
  Tensors choose(const Node& node);
  Tensors run(const Graph& branch);

  Patch& patch_;
  Padder& pad_;
  Builder& b_;
  std::set<const Node*> starts_;
  std::unordered_map<const Value*, Padded> stand_ins_;
  const Node* current_ = nullptr;
  bool unasked_ = false;  // In a branch that runs although the original might not take it.
};

}  // namespace onnxfit::bounded
