#pragma once

#include "rewrite/builder.h"

namespace onnxfit::bounded {

/// Greedy suppression among the best `candidates` of scores [B, C, N], by a plugin that the target ships. `sides` are
/// the two low and the two high ones of the boxes, each as [B, 1, N]. Only a score above -inf is a candidate.
/// Returns the boxes that are kept, as [B, C, turns] with -1 after the last; or nothing, if no plugin will do.
Val suppress_by_plugin(Builder& b, Val scores, const Vals& sides, Val overlap, std::int64_t candidates,
                       std::int64_t turns);

}  // namespace onnxfit::bounded
