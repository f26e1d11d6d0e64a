#pragma once

#include <optional>

#include "analysis/ops/ops.h"

namespace onnxfit::analysis {

/// The symbolic elements of a small integer or bool output, where arithmetic on sizes gives them. `range`
/// is the output's.
std::optional<Shape> follow_elements(const Operands& in, const OpMeaning& meaning, const Wanted& wanted, Range range);

}  // namespace onnxfit::analysis
