#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>

#include "graph/graph.h"
#include "support/text.h"

namespace onnxfit::analysis {

/// An entry for each of some ops of the standard domain.
template <typename Entry>
class OpTable {
 public:
  struct Row {
    std::string_view ops;  ///< With spaces between.
    Entry entry;
  };

  OpTable(std::initializer_list<Row> rows = {}) { add(rows); }

  void add(std::initializer_list<Row> rows) {
    for (const Row& row : rows) {
      for (const std::string& op : split(row.ops, ' ')) entries_.emplace(op, row.entry);
    }
  }

  /// Null if there is none.
  const Entry* find(const Node& node) const {
    const auto found = entries_.find(node.op);
    return found == entries_.end() || !node.domain.empty() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace onnxfit::analysis
