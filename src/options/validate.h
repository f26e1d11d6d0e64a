// What is wrong with options whatever the model and the target. Both throw InputError.
#pragma once

#include "onnxfit/options.h"

namespace onnxfit {

void validate(const VerifyOptions& options);
void validate(const Options& options);

}  // namespace onnxfit
