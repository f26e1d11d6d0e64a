#pragma once

#include <span>

#include "graph/model.h"
#include "onnxfit/options.h"
#include "onnxfit/verification.h"
#include "user_rules/user_rules.h"

namespace onnxfit {

/// `verify_models`, with the user's definitions in place of the ops that ONNX Runtime lacks.
Verification verify_with_definitions(const Model& original, const Model& result, const UserRules& rules,
                                     const VerifyOptions& options, std::vector<Note> assumptions,
                                     std::span<const Model> parts = {});

/// The same, also where `written` has plugins that the original lacks. ONNX Runtime cannot run those, so the
/// rules that turn a user's plugins into standard ops supply a model of each.
Verification verify_with_stand_ins(const Model& original, const Model& written, const UserRules& rules,
                                   const VerifyOptions& options, const std::vector<Note>& assumptions);

}  // namespace onnxfit
