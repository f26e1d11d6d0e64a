// Moves of data that several layers need.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// `x` with this many elements of `fill` before and after it along one axis. The counts may be dynamic.
Val padded(Builder& b, Val x, std::int64_t axis, const Operand& before, const Operand& after, double fill);

/// A Transpose, joined with the one that made `x` if there is one.
Val permuted(Builder& b, Val x, const Ints& order);

/// [..., heads * size] as [..., heads, size].
Val split_heads(Builder& b, Val x, std::int64_t heads);

}  // namespace onnxfit
