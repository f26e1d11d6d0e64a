#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// The outputs of a Loop, from a copy of its body for each turn. Declines unless the turns are few and known.
Vals unroll_loop(Builder& b, const Match& loop);

/// The tensors along a new axis.
Val stack(Builder& b, Vals tensors, std::int64_t axis);

}  // namespace onnxfit
