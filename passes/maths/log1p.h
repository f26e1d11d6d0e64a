#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// Log(1 + x) for x in [-1, 2], accurate near 0 too: what the sum rounds off is added back.
inline Val log1p(Builder& b, Val x) {
  const Val sum = 1 + x;
  return b.log(sum) + (x - (sum - 1));
}

}  // namespace onnxfit
