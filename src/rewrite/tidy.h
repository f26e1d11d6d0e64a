// The last touches to nodes and values.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "target/target.h"

namespace onnxfit {

/// Whether the target would mind nothing new if the readers of `old` read `heir`: a limit can be about a neighbour.
bool can_stand_for(Value& heir, Value& old, const Target& target);

enum class Sharing {
  Ours,  ///< The user's own nodes and constants stay.
  All,
};

/// Makes one of equal constants, and of nodes that compute the same. Returns the origin of each node that went.
std::vector<int> share_duplicates(Graph& graph, const Target& target, Sharing sharing = Sharing::Ours);

/// Names new nodes and values after the node that they replace, and makes repeated node names unique.
/// A value of a subgraph that has the name of an outer one gets another.
void assign_names(Graph& graph);

}  // namespace onnxfit
