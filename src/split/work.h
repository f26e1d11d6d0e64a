// Estimates from shapes what a model computes and moves.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.h"
#include "ops/traits.h"

namespace onnxfit {

/// Its keys hold across copies of a model.
struct Workload {
  std::unordered_map<int, double> work;           ///< Multiply-adds or the like, by the origin of a main graph's node.
  std::unordered_map<std::string, double> bytes;  ///< By the name of a tensor that such a node computes.
};

/// `graph` is analysed. A size that is still dynamic gets a nominal one.
Workload estimate_workload(const Graph& graph);

}  // namespace onnxfit
