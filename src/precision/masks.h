#pragma once

#include "graph/model.h"

namespace onnxfit::precision {

/// What takes the place of a mask's -3.4e38. Two of them add up to less than a quarter of the largest float16.
inline constexpr double kMaskedScore = -8000;

/// Raises to `kMaskedScore` the constants that are too far below zero for `type`, and that only end up in the scores of
/// a Softmax. Returns whether there was any.
bool clamp_masks(Graph& graph, DataType type);

}  // namespace onnxfit::precision
