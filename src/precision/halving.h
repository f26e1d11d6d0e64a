// Writes a model with some of its nodes in half precision.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/model.h"
#include "target/target.h"

namespace onnxfit::precision {

/// A flag for each node of the main graph, in running order.
using NodeFlags = std::vector<bool>;

/// Whether this input of a node changes its type when the node goes to `type`.
bool follows_node(const Node& node, std::size_t input, DataType type);

/// Whether the standard and the target have the analysed node in `type`.
bool can_halve(const Node& node, DataType type, const Target& target);

class Halver {
 public:
  Halver(const Model& model, DataType type) : model_(model), type_(type) {}

  /// An analysed and named copy, with casts between the two types. Its inputs and outputs keep theirs.
  Model halve(const NodeFlags& in_half);

 private:
  class Copy;

  const Model& model_;
  DataType type_;
  std::unordered_map<TensorPtr, TensorPtr> weights_;  // Each is rounded once for all copies.
};

}  // namespace onnxfit::precision
