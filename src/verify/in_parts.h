#pragma once

#include "verify/trials.h"

namespace onnxfit::verify {

/// Compares what can be run of two models that do not both run as they are.
Verification verify_in_parts(const Task& task);

}  // namespace onnxfit::verify
