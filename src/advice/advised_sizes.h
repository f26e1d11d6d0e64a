#pragma once

#include <vector>

#include "job/job.h"
#include "options/shape_option.h"

namespace onnxfit {

/// Sizes for the job's dynamic inputs at which the model still does what it declares: no further node breaks, and no
/// further output has another rank. Empty if there is no dynamic input, or no such sizes were found.
std::vector<NamedShape> advised_sizes(const Job& job);

}  // namespace onnxfit
