#pragma once

#include "graph/graph.h"

namespace onnxfit {

/// Whether the value is known to have no fraction. That follows from the nodes upstream alone, and not from what a rule
/// promised, so it still holds once the model has been saved and read back.
bool is_whole(const Value& value);

}  // namespace onnxfit
