#pragma once

#include <optional>

#include "analysis/ops/ops.h"

namespace onnxfit::analysis {

/// The symbolic elements of a small integer or bool output, where arithmetic on sizes gives them.
std::optional<Shape> follow_elements(const Operands& in, const OpMeaning& meaning, const Wanted& wanted);

}  // namespace onnxfit::analysis
