#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// `MatMul(left, right) * factor`. Half floats are scaled down first, since only the scaled product need be in range.
Val scaled_matmul(Builder& b, Val left, Val right, double factor);

}  // namespace onnxfit
