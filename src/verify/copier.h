// Copies nodes into a new graph, for verification to run or edit without touching the model.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.h"
#include "verify/datum.h"

namespace onnxfit::verify {

class Copier {
 public:
  /// The copies are spelled in `opset`, or as they are if that is 0. They lose their declarations.
  Copier(Graph& top, int opset) : top_(top), opset_(opset) {}

  /// Makes the readers of `source` read a new input instead.
  Value& add_input(const Value& source, const std::string& name, const Facts& facts);
  /// Appends a copy to `graph`. What the node reads must have been copied or added before.
  Node& copy(const Node& source, Graph& graph, const std::string& name);
  /// The value as the copy computes it.
  Value* own(const Value& source);
  /// The value as the copy's nodes read it.
  Value* read(const Value* source);

  Data weights;  ///< The large ones, which have become inputs.
  bool respelled = false;
  std::string obstacle;  ///< Why a node could not be respelled.

 private:
  void adopt(const Value& source, Value& value);
  GraphPtr copy(const Graph& source, const std::string& node_name);

  Graph& top_;
  int opset_;
  std::unordered_map<const Value*, Value*> copies_;
  std::unordered_map<const Value*, Value*> fed_;
};

/// Adds a node with one unnamed output to a copy, ahead of `before` or else at the end. It is spelled as in opset 11.
Value* add_op(Graph& graph, Node* before, Op op, std::vector<Value*> inputs, Attributes attributes = {});

}  // namespace onnxfit::verify
