#pragma once

#include <string>

#include "onnxfit/options.h"
#include "onnxfit/report.h"

namespace onnxfit {

/// Runs two models on the same inputs, and compares their outputs.
Report verify_files(const std::string& original, const std::string& other, const VerifyOptions& options);

}  // namespace onnxfit
