// What a Resize or an Upsample of any opset does.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// What happens to one axis. All values are scalars, and constants where they are known.
struct Stretch {
  int axis = 0;
  Val from;           ///< The old size, as int64.
  Val to;             ///< The new one.
  Val scale;          ///< As float32.
  bool whole = true;  ///< Whether `from * scale` is known to be `to`, without rounding.
  Val start = {};     ///< The region to crop, for tf_crop_and_resize.
  Val end = {};
};

struct Resizing {
  std::string mode;
  std::string coordinates;
  /// A nearest_mode. Empty before opset 11, which rounds down on an axis that grows and up on one that shrinks.
  std::string rounding;
  bool antialias = false;          ///< False where it has no effect.
  std::vector<Stretch> stretches;  ///< Only for the axes that may change.

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

Resizing resizing_of(Builder& b, const Match& node);

}  // namespace onnxfit
