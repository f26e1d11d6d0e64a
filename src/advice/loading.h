// The last step after a conversion that fits: how the target's own tools take the result in.
#pragma once

#include <optional>

#include "job/job.h"

namespace onnxfit {

/// The target's `load` lines, as one command that loads the job's output. Nothing if it has none.
std::optional<Step> loading_step(const Job& job);

}  // namespace onnxfit
