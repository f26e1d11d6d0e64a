// The last touches to the nodes and values that rules made.
#pragma once

#include "graph/graph.h"
#include "target/target.h"

namespace onnxfit {

/// Lets the rewrites share their constants and their common steps. The user's own nodes stay.
void share_duplicates(Graph& graph, const Target& target);

/// Names new nodes and values after the node that they replace, and makes repeated node names unique.
/// A value of a subgraph that has the name of an outer one gets another.
void assign_names(Graph& graph);

}  // namespace onnxfit
