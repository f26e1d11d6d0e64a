#include "options/validate.h"

#include <algorithm>
#include <cmath>

#include "onnxfit/error.h"
#include "options/overrides.h"
#include "options/precision_option.h"
#include "options/rule_names.h"
#include "passes/rules.h"
#include "support/text.h"
#include "user_rules/user_rule.h"

namespace onnxfit {

void validate(const VerifyOptions& options) {
  for (const auto& [name, tolerance] : {std::pair("--rtol", options.rtol), std::pair("--atol", options.atol)}) {
    if (tolerance && (!std::isfinite(*tolerance) || *tolerance < 0)) {
      throw InputError(cat(name, " ", *tolerance, ": a tolerance is a number from 0 up"));
    }
  }
}

void validate(const Options& options) {
  static_cast<void>(Overrides(options));
  // The names of the user's own rules are known only once the target and their files have been read.
  for (const std::string& name : options.disabled_rules) {
    if (options.rules.empty() && !name.starts_with(kUserRulePrefix)) find_rule(name, all_rules());
  }
  if (std::ranges::count(options.rules, "") > 0) throw InputError("--rules is empty; give it a file, or leave it out");
  constexpr std::int64_t kMostRows = 1 << 20;
  if (options.max_rows && (*options.max_rows < 1 || *options.max_rows > kMostRows))
    throw InputError(cat("--max-rows ", *options.max_rows, ": give a number from 1 to ", kMostRows));
  validate(options.verification);
  const bool measures = parse_precision(options.precision).has_value();
  if (!options.verify && (options.verification.required || (!options.verification.data.empty() && !measures))) {
    throw InputError(cat("--no-verify contradicts ", options.verification.required ? "--require-verified" : "--data"));
  }
}

}  // namespace onnxfit
