// Estimates from shapes what a model computes and moves. What one node costs is for the op registry to say.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "ops/traits.h"

namespace onnxfit {

/// Numbers for the sizes of dynamic tensors. A size that is neither static nor among them gets a nominal one.
using KnownSizes = std::unordered_map<const Value*, Ints>;

/// Its keys hold across copies of a model.
struct Workload {
  std::unordered_map<int, double> work;           ///< Multiply-adds or the like, by the origin of a main graph's node.
  std::unordered_map<std::string, double> bytes;  ///< By the name of a tensor that such a node computes.
};

/// For choosing a cut, so moving elements counts for next to nothing. `graph` is analysed, here and below.
Workload estimate_workload(const Graph& graph, const KnownSizes& known = {});

/// Whether the graph's work would be notably more if the sizes that get a nominal one were large.
bool work_rests_on_guesses(const Graph& graph, const KnownSizes& known = {});

/// The work of each node of the main graph, in running order. What does not follow from the data is done ahead, and
/// free.
std::vector<double> work_of_nodes(const Graph& graph, const KnownSizes& known = {});

}  // namespace onnxfit
