#include "passes/rules.h"

namespace onnxfit {

#define RULE(name) extern const Rule name;
#include "passes/rules.def"
#undef RULE

const RuleBook& all_rules() {
#define RULE(name) &(name),
  static const RuleBook rules = {
#include "passes/rules.def"
  };
#undef RULE
  return rules;
}

}  // namespace onnxfit
