// Faults that ONNX Runtime overlooks in a file, although ONNX forbids them.
#pragma once

#include <vector>

#include "io/messages.h"
#include "onnxfit/note.h"

namespace onnxfit {

struct Mends {
  std::vector<Note> flaws;    ///< What the file had wrong.
  std::vector<Note> guesses;  ///< Where that left its meaning open, and how it was read.
};

/// In the graph and its subgraphs, removes the stored tensors that are broken and that nothing reads, and all but the
/// last of those that share a name.
Mends mend_stored_tensors(onnx::GraphProto& graph, const LocateTensor& locate);

}  // namespace onnxfit
