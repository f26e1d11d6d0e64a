#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/model.h"
#include "onnxfit/options.h"
#include "onnxfit/verification.h"

namespace onnxfit {

/// Runs both models on the same inputs with ONNX Runtime, and compares as much as can be run.
///
/// Both are analysed, and `Model::path` holds a file of each; an original without one is run as a copy. If `rewritten`
/// is joined from `parts`, their files are run in a chain in place of its own.
/// Inputs and outputs pair up by name, and may differ in element type or in having fixed sizes. `Node::made_by` in
/// `rewritten` says which rule is to blame for a difference.
/// Running on inputs that were made to suit `assumptions` does not verify those, and the message says so.
/// If the original holds a definition that is taken `on_trust`, only expected outputs make it a full check.
/// Throws InputError only for unusable `options.data`.
Verification verify_models(const Model& original, const Model& rewritten, const VerifyOptions& options,
                           const std::vector<Note>& assumptions = {}, std::span<const Model> parts = {},
                           bool on_trust = false);

/// Empty if ONNX Runtime cannot be loaded.
std::string onnxruntime_version();

}  // namespace onnxfit
