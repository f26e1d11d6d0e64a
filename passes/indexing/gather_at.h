// NumPy's advanced indexing from one Gather, which the rules for GatherND and its relatives share.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// `x[:, ..., i, j, k]`, with the indices on adjacent axes from `axis` on. They broadcast, and may be negative.
Val gather_at(Builder& b, Val x, int axis, const Vals& indices);

/// 0, 1, ... along each of the first `count` axes of `x`, as indices of this rank: the ones that keep a batch in step.
Vals batch_indices(Builder& b, Val x, int count, int rank);

}  // namespace onnxfit
