#include "options/rule_names.h"

#include "onnxfit/error.h"
#include "passes/rules.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {

const Rule& find_rule(std::string_view name) {
  std::vector<std::string> names;
  for (const Rule* rule : all_rules()) {
    if (rule->name == name) return *rule;
    names.emplace_back(rule->name);
  }
  const std::string hint = did_you_mean(name, names);
  throw InputError(cat("there is no rule ", quote(name), "; ", hint.empty() ? "`onnxfit rules` lists them" : hint));
}

}  // namespace onnxfit
