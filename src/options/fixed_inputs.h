// Specialises a model for inputs whose values are given.
#pragma once

#include "graph/model.h"

namespace onnxfit {

/// Turns each input whose facts hold a constant into an initializer, and folds what follows from those: a node whose
/// results are then known, and an If whose condition is. What only they needed goes too.
void fold_fixed_inputs(Model& model);

}  // namespace onnxfit
