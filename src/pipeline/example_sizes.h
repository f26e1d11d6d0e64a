#pragma once

#include <functional>
#include <vector>

#include "graph/model.h"
#include "pipeline/shape_option.h"

namespace onnxfit {

/// Plausible sizes for each input of `model` that has a known rank and a dynamic size, for a command that the user
/// will paste and edit. `load` gives fresh copies of the model, on which to try that they do not break it.
std::vector<NamedShape> example_sizes(const Model& model, const std::function<Model()>& load);

}  // namespace onnxfit
