#pragma once

#include <list>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "io/order.h"
#include "support/hash_table.h"

namespace onnxfit {

/// The names that one graph defines, and which of its nodes read which. Nodes go by their place in the file.
/// Throws InputError.
class Scope {
 public:
  /// `size` is roughly how many names there will be.
  Scope(Scope* outer, std::size_t size);

  void define(Value& value, int producer = kNoNode);
  Value* find_own(std::string_view name) const;

  /// From here on, uses are those of this node or its subgraphs.
  void enter(int node) { user_ = node; }
  void leave() { user_ = kNoNode; }
  /// Null if neither this graph nor one around it defines the name.
  Value* use(std::string_view name);
  /// Null unless this graph defines it.
  Value* use_own(std::string_view name);

  bool is_sorted() const;
  void sort(std::list<Node>& nodes);

 private:
  static constexpr int kNoNode = -1;

  struct Definition {
    Value* value;
    int producer;
  };

  Scope* outer_;
  int depth_;
  int user_ = kNoNode;
  HashMap<std::string_view, Definition> definitions_;
  std::vector<Dependency> dependencies_;
};

}  // namespace onnxfit
