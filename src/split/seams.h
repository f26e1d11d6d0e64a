// Edits at the inputs and outputs of the parts of a model.
#pragma once

#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxfit {

/// Lets all readers of a tensor's sizes read the first Shape or Size node that gives them, so that they cross only
/// once.
void share_measures(Graph& graph);

/// Gives each output that is the result of Shape or Size a node of its own, so that no output is also what the part
/// computes its sizes from.
void separate_measures(Model& part);

/// Makes the part's input or output of this name, if it has one, a tensor of `type`, by way of a Cast.
void retype_end(Model& part, const std::string& name, DataType type);

/// One analysed model that does what the parts do in turn. Each node stays in the opset of its part.
Model join_parts(std::vector<Model> parts, const std::vector<std::string>& outputs);

}  // namespace onnxfit
