#include "options/rule_names.h"

#include "onnxfit/error.h"
#include "support/text.h"
#include "support/wording.h"
#include "user_rules/user_rule.h"

namespace onnxfit {

const Rule& find_rule(std::string_view name, const RuleBook& rules) {
  std::vector<std::string> names;
  for (const Rule* rule : rules) {
    if (rule->name == name) return *rule;
    names.emplace_back(rule->name);
  }
  std::string hint = did_you_mean(name, names);
  if (hint.empty()) hint = did_you_mean(cat(kUserRulePrefix, name), names);
  if (hint.empty() && name.starts_with(kUserRulePrefix)) hint = "`onnxfit rules --rules FILE` lists those of a file";
  throw InputError(cat("there is no rule ", quote(name), "; ", hint.empty() ? "`onnxfit rules` lists them" : hint));
}

}  // namespace onnxfit
