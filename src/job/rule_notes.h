// What a report says of the user's own rules.
#pragma once

#include <vector>

#include "job/job.h"

namespace onnxfit {

/// The assumption that a definition of the user's is right.
inline constexpr std::string_view kTrustedDefinition = "trusted-definition";

/// The rules that a model's rewriting may have to take on trust.
std::vector<const UserRule*> rules_on_trust(const UserRules& rules, const Model& model);

/// An assumption for each of those that was applied, and for each definition of a node that stays.
std::vector<Note> trust_taken(const UserRules& rules, const std::vector<const UserRule*>& on_trust,
                              const Fitted& fitted);

/// Notes the rules that look meant for one of the report's blockers, and were passed over without a word.
void note_unused_rules(const Job& job, ModelReport& report);

}  // namespace onnxfit
