#pragma once

#include <optional>
#include <set>
#include <string>

#include "user_rules/user_rules.h"

namespace onnxfit {

/// An analysed copy of the model that can be run, since the user's definitions take the place of the ops that are
/// taken on trust. No other rule has a part in it. None if the model has no such op.
/// The names of the new values start with `prefix`, and those of the ops are added to `replaced`.
std::optional<Model> expand_definitions(const Model& model, const UserRules& rules, std::string_view prefix,
                                        std::set<std::string_view>& replaced);

}  // namespace onnxfit
