// What every model that we save goes through.
#pragma once

#include <string>
#include <vector>

#include "job/job.h"

namespace onnxfit {

Outline outline(const Model& model);

/// Records our version, the target and the assumptions in the model's metadata.
void sign(Model& model, const Target& target, const std::vector<Note>& assumptions);
/// The codes and tensors of the assumptions that `sign` has recorded.
std::vector<Note> signed_assumptions(const Model& model);

/// A warning for each input that declares no shape, which the last check lets pass.
std::vector<Note> unranked_inputs(const Model& model);

/// Trusts nothing that the driver believed: the file is read back, and judged by us and by libonnx.
std::vector<Blocker> faults_of_saved(const Job& job, const std::string& path);

}  // namespace onnxfit
