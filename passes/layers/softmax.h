#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// Softmax spelled out, with zeros instead of NaN for a row that is all -inf.
Val masked_softmax(Builder& b, Val x, const Ints& axes);

}  // namespace onnxfit
