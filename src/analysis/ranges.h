#pragma once

#include "analysis/ops/ops.h"

namespace onnxfit::analysis {

/// Bounds the elements of outputs whose types are set, by interval arithmetic.
void bound_ranges(const Operands& in, Results& out);

}  // namespace onnxfit::analysis
