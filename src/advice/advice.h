// What to do next. Where a step says that the model would fit, a dry run has shown it.
#pragma once

#include <optional>
#include <vector>

#include "job/job.h"

namespace onnxfit {

/// For a model that cannot be made to fit as asked. `blockers` are what `explain` made of `fitted`.
/// If a step is to cut it, `parts` is set to what that gives.
std::vector<Step> ways_to_fit(const Job& job, const Model& original, const Fitted& fitted,
                              const std::vector<Blocker>& blockers, std::vector<Part>& parts);

/// The one of those that changes the options so that all of the model fits, if there is such a one.
std::optional<Step> way_to_fit_whole(const Job& job, const Model& original, const Fitted& fitted);

/// For one that can, under assumptions that retyping might make needless.
std::vector<Step> ways_to_assume_less(const Job& job, const Model& original, const Fitted& fitted);

/// For one whose numbers differ, or could not all be verified although that was required.
std::vector<Step> ways_to_verify(const Job& job, const Verification& verification);

/// For a model whose NonMaxSuppression became a Loop: the option with which a plugin does that instead, if one can.
std::vector<Step> ways_to_suppress_faster(const Job& job, const Fitted& fitted);

}  // namespace onnxfit
