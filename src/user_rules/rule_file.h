// A file of the user's rules: functions, each with keys in TOML above it. docs/user-rules.md has the format.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rewrite/rule.h"
#include "user_rules/written_function.h"

namespace onnxfit {

struct Condition;

struct WrittenRule {
  WrittenFunction function;
  std::string name;                       ///< Empty if none is given.
  std::shared_ptr<const Condition> when;  ///< Null if it has none.
  std::string when_text;
  std::string assumes;
  Fidelity fidelity = Fidelity::Rounding;
};

/// Throws InputError, with the file and the line.
std::vector<WrittenRule> read_rule_file(const std::string& path);

}  // namespace onnxfit
