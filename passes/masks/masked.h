// What the rules for `x[mask]` share: computing at full size, and choosing by the mask at the end.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// The places `x[:, ..., mask]`: the mask covers as many axes as it has, from `axis` on.
struct Region {
  Val x;
  Val mask;
  int axis = 0;

  /// How many axes of `x` follow the mask's.
  int trailing() const { return x.rank() - axis - mask.rank(); }
  /// False if a rank or a static size shows that the mask is not meant for these axes.
  bool is_plausible() const;
};

/// The mask as bool, shaped to broadcast against `x`. Assumes that its sizes are those of `x` if that is not known.
Val condition(Builder& b, const Region& region);

/// `compact` holds something for each place in the region, as `x[mask]` does. Returns a tensor that broadcasts against
/// `x` and has the same at those places. Empty unless `compact` is computed elementwise from selections by this mask
/// and from values that are the same for every place.
Val spread(Builder& b, Val compact, const Region& region);

/// `x` after `x[mask] = compact`, or after `+=`. Declines if `compact` cannot be spread.
Val assign(Builder& b, const Region& region, Val compact, bool accumulate = false);

/// The region for a mask that PyTorch may have flattened first.
Region unflattened(Builder& b, Val x, Val mask, int axis);

}  // namespace onnxfit
