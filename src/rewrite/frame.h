// Brings what surrounds the nodes into line with them and with the target.
#pragma once

#include <vector>

#include "graph/model.h"
#include "onnxfit/note.h"
#include "target/target.h"

namespace onnxfit {

/// Stamps the model with this opset and an IR version to match, and drops the imports that nothing uses.
void stamp(Model& model, int opset, const Target& target);

/// Takes initializers off the lists of inputs: rules build on their values, so overriding one must become an error.
/// Returns what a caller can notice, as does the next.
std::vector<Note> freeze_initializers(Model& model);

/// Names the dynamic sizes that the target needs named, drops the unused initializers that it refuses, moves weights
/// into the file if it must, and corrects declarations from the analysed facts.
std::vector<Note> mend_interface(Model& model, const Target& target);

}  // namespace onnxfit
