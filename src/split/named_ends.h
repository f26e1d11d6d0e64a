// --inputs and --outputs.
#pragma once

#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxfit {

/// The part of `model` between the named tensors. Each name may be a list with commas. Without `inputs` the part starts
/// at the model's own, and without `outputs` it ends at those of the model's that follow from the inputs.
/// Throws InputError for a wrong name, or if the part needs a value that is left behind.
Model part_between(Model model, const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

}  // namespace onnxfit
