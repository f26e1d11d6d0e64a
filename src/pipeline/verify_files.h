#pragma once

#include <string>

#include "onnxfit/options.h"
#include "onnxfit/report.h"

namespace onnxfit {

/// Runs two models on the same inputs, and compares their outputs. Of the options, it takes `verification`,
/// `values` and `fail_on`.
Report verify_files(const std::string& original, const std::string& other, const Options& options);

}  // namespace onnxfit
