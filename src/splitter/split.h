#pragma once

#include <string>

#include "onnxfit/onnxfit.h"

namespace onnxfit {

/// Cuts out the largest part of a model that can be made to fit, and writes all parts and split.json to `folder`.
Report split(const std::string& path, const std::string& folder, const Options& options, const Listener& listener);

}  // namespace onnxfit
