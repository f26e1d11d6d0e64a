// What a report says of its target, apart from blockers.
#pragma once

#include "job/job.h"

namespace onnxfit {

/// The target's name, its evidence, and how the name was understood.
void introduce_target(const Job& job, ModelReport& report);

/// The target's notice, with whether the model as it is fits the successor. Analyses it anew.
void note_successor(const Job& job, Model& original, ModelReport& report);

/// The target's warnings about a rewritten model, with the rewrites that float16 would break if it may compute in that.
std::vector<Note> target_warnings(const Job& job, const Fitted& fitted);

/// One note for all the element types in an analysed model that the backend narrows.
void note_narrowed_types(const Job& job, const Model& model, ModelReport& report);

}  // namespace onnxfit
