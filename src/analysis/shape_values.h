#pragma once

#include <vector>

#include "graph/graph.h"

namespace onnxfit::analysis {

/// The inputs whose elements the node takes as sizes.
std::vector<Value*> size_operands(const Node& node);

}  // namespace onnxfit::analysis
