// Questions about a graph that take a walk over it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace onnxfit {

using ValueIndex = std::unordered_map<std::string, const Value*>;

/// The graph's own inputs, initializers and computed values, by name.
ValueIndex index_values(const Graph& graph);

/// Those of its subgraphs count too.
std::int64_t count_nodes(const Graph& graph);

/// The values of its own graph that a node reads, from its subgraphs too.
std::vector<const Value*> reads(const Node& node);

template <typename Values>
std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Value* value : values) names.push_back(value->name);
  return names;
}

}  // namespace onnxfit
