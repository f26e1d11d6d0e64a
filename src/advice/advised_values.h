#pragma once

#include <vector>

#include "job/job.h"
#include "options/value_option.h"

namespace onnxfit {

/// Plausible values for the few numbers among the inputs that steer the model, and are not what it works on: those that
/// decide a size or a branch, or set up a node that stands in the way. `original` is analysed.
std::vector<NamedValue> advised_values(const Job& job, const Model& original, const Fitted& fitted);

}  // namespace onnxfit
