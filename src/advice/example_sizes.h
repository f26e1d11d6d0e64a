#pragma once

#include <vector>

#include "graph/model.h"
#include "options/shape_option.h"

namespace onnxfit {

/// Plausible sizes for each input of `model` that has a known rank and a dynamic size, for a command that the user
/// will paste and edit. They are worked out so that every node can run on them.
std::vector<NamedShape> example_sizes(const Model& model);

}  // namespace onnxfit
