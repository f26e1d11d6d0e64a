// Copying subgraphs.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace onnxfit {

/// For each value that has been copied, its copy.
using Copies = std::unordered_map<const Value*, Value*>;

/// The copy of each value, or else the value itself.
std::vector<Value*> copies_of(const std::vector<Value*>& values, const Copies& copies);

/// Gives a node that a rule made its own copies of its subgraphs, which read the copies of outer values. Returns it.
Node& clone_subgraphs(Node& node, Copies& copies);

/// The branch that an If runs, if its condition is constant.
const Graph* branch_taken(const Node& node, const Facts& condition);

}  // namespace onnxfit
