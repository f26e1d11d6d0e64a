#pragma once

#include <string_view>

#include "rewrite/rule.h"

namespace onnxfit {

/// Throws InputError, with the nearest right names.
const Rule& find_rule(std::string_view name, const RuleBook& rules);

}  // namespace onnxfit
