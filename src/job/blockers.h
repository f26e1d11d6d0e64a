// From what the checker and the driver found to what the report says.
#pragma once

#include <unordered_set>
#include <vector>

#include "job/job.h"

namespace onnxfit {

/// The origins of the user's own nodes that are still there after an attempt.
std::unordered_set<int> kept_nodes(const Fitted& fitted);

Blocker to_blocker(const Finding& finding);

/// A blocker for each of the `findings` on `original`, which are not warnings, with what the attempt `fitted` made of
/// it. Then one for each obstacle that came up only in that attempt.
std::vector<Blocker> explain(const Job& job, const Model& original, const std::vector<Finding>& findings,
                             const Fitted& fitted);

/// One note for all findings of a kind.
std::vector<Note> summarize_warnings(const std::vector<Finding>& warnings);

}  // namespace onnxfit
