#pragma once

#include <list>

#include "user_rules/user_rule.h"

namespace onnxfit {

/// Checks how the rules use ops that the standard lacks: that none is a misspelling, none is defined by way of itself,
/// and no rule stands for more nodes than can be handled. Throws InputError, with the file and the line.
void check_calls(const std::list<UserRule>& rules);

}  // namespace onnxfit
