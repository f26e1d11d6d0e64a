#pragma once

#include <string>
#include <vector>

#include "onnxfit/note.h"

namespace onnxfit {

/// The outcome of running two models on the same inputs.
struct Verification {
  enum class Status { Passed, Partial, Failed, Skipped };

  Status status = Status::Skipped;
  std::string message;  ///< What was covered, what differs, or why nothing was run.
  std::string tensor;   ///< On failure, the first tensor that differs.
  std::string rule;     ///< On failure, the rule that made that tensor, if one did.
  std::vector<Note> warnings;
};

}  // namespace onnxfit
