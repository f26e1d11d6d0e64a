#pragma once

#include <string>

#include "graph/graph.h"

namespace onnxfit {

/// All about a node that decides which rule suits it, as a key: its op, its attributes and the facts of its values.
/// Empty if the outcome may depend on more, because rules look far upstream of a bool or of a constant expression.
std::string situation_of(const Node& node);

}  // namespace onnxfit
