// Tells the findings that are a problem from those that are only the effects of another.
#pragma once

#include <vector>

#include "graph/model.h"
#include "target/legality.h"

namespace onnxfit {

/// For each finding, the origin of a refused node upstream whose unknown result is all that is wrong there, or -1.
std::vector<int> causes_upstream(const Model& model, const std::vector<Finding>& findings);

/// For each finding, a node downstream that takes a size from the data, if the finding would go with that. Otherwise
/// null. Such a node makes all before it a computation of sizes, of which a backend may allow very little.
std::vector<const Node*> causes_downstream(const Model& model, const std::vector<Finding>& findings,
                                           const Target& target);

}  // namespace onnxfit
