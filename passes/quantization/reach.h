#pragma once

#include <unordered_map>

#include "rewrite/builder.h"

namespace onnxfit {

/// The tensors that stand for quantized ones, each with the range that it keeps to.
using Bounded = std::unordered_map<const Value*, Range>;

/// How far the elements of `x` can reach. It knows more than analysis does, since it follows a function of one bounded
/// tensor, such as `v * Sigmoid(v)`, point by point. Those points lie closer than the levels of 8 bits, so it holds to
/// well within a step.
Range reach_of(Builder& b, Val x, const Bounded& bounded);

}  // namespace onnxfit
