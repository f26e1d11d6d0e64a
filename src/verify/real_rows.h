// Takes the padding off the outputs of a model that was converted with --pad-outputs.
#pragma once

#include <vector>

#include "analysis/padding.h"
#include "verify/session.h"

namespace onnxfit::verify {

/// The axes that are padded in `rewritten`, and not in the original already.
std::vector<PaddedAxis> newly_padded(const Model& original, const Model& rewritten);

/// The result with the real rows alone, or a fault if a count is out of range or the padding is not zero.
RunResult real_rows(RunResult result, const std::vector<PaddedAxis>& axes);

}  // namespace onnxfit::verify
