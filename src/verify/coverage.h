// Says how much a set of trials has shown.
#pragma once

#include "onnxfit/verification.h"
#include "verify/trials.h"

namespace onnxfit::verify {

/// Adds to `verdict` the warnings of the trials, one for each of these outputs that was all NaN, empty or one and the
/// same number in every trial, and the changed branches that none took, which make it Partial.
void note_coverage(const Trials& trials, const std::vector<const Value*>& outputs, Verification& verdict);

}  // namespace onnxfit::verify
