#pragma once

#include "rewrite/rule.h"

namespace onnxfit {

/// Every rule. Of two that give equally good results, the earlier wins.
const RuleBook& all_rules();

}  // namespace onnxfit
