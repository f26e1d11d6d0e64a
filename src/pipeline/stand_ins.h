#pragma once

#include <span>

#include "graph/model.h"
#include "onnxfit/options.h"
#include "onnxfit/verification.h"

namespace onnxfit {

/// `verify_models`, also where `result` has plugins that the original lacks. ONNX Runtime cannot run those, so the
/// rules that turn a user's plugins into standard ops supply a model of each.
Verification verify_with_stand_ins(const Model& original, const Model& result, const VerifyOptions& options,
                                   const std::vector<Note>& assumptions);

}  // namespace onnxfit
