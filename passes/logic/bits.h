// Bools as the numbers 0 and 1, for a target that has no way from one to the other.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// How a comparison becomes a number.
enum class Threshold {
  ArgMax,  ///< Exact for everything.
  Clip,    ///< In floats alone, and so not for NaN.
};

/// What a comparison, IsNaN, IsInf or Cast to bool answers, as 0 and 1. The type is an int32 or int64 for
/// Threshold::ArgMax. Empty for any other node.
Val answer_in_bits(Builder& b, const Match& node, Threshold threshold);

/// The bool for 0s and 1s, without Cast or a comparison; and those numbers back from it, or else nothing.
Val bool_of_bits(Builder& b, Val bits);
Val bits_behind(Builder& b, Val mask);

}  // namespace onnxfit
