#include "user_rules/user_rules.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "opset/schema.h"
#include "support/printable.h"
#include "support/text.h"
#include "target/table.h"
#include "user_rules/calls.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostUserRules = 1000;

/// Whether verification can run the op as it is.
bool runtime_has(Op op) {
  static const Target runtime = Target::find(Target::find("onnxruntime-1.7").later_versions().back());
  return op.domain().empty() ? runtime.has_op(op) : runtime.table().ops.contains(op.qualified());
}

}  // namespace

UserRules::UserRules(const std::vector<std::string>& files, const std::vector<std::string>& disabled) {
  std::set<std::filesystem::path> seen;
  for (const std::string& file : files) {
    std::error_code unreadable;
    if (!seen.insert(std::filesystem::canonical(file, unreadable)).second && !unreadable) continue;
    files_.push_back(file);
    for (WrittenRule& written : read_rule_file(file)) add(std::move(written));
  }
  check_calls(rules_);
  for (UserRule& rule : rules_) {
    const Op op = rule.function().op;
    for (const UserRule& other : rules_) {
      if (other.function().op == op) rule.alternatives.push_back(&other);
    }
    if (op_exists(op) || std::ranges::count(disabled, rule.name) > 0) continue;
    definers_[op.id()].push_back(&rule);
    if (!is_on_trust(op) && !runtime_has(op)) on_trust_.push_back(op);
  }
}

/// A rule without a name is called after its op, with a number if that is taken.
void UserRules::add(WrittenRule written) {
  const WrittenFunction& function = written.function;
  if (rules_.size() == kMostUserRules)
    function.fail(function.line, cat("there are more than ", kMostUserRules, " rules. Load only those that you need."));
  std::set<std::string_view> taken;
  for (const UserRule& rule : rules_) taken.insert(rule.name);
  const std::string stem = cat(kUserRulePrefix, written.name.empty() ? printable(function.op.name()) : written.name);
  if (!written.name.empty() && taken.contains(stem)) {
    function.fail(function.line, cat("the rule at ", std::ranges::find(rules_, stem, &Rule::name)->place(),
                                     " is named ", written.name, " too. Rename one."));
  }
  std::string name = stem;
  for (int number = 2; taken.contains(name); ++number) name = cat(stem, "-", number);
  rules_.emplace_back(std::move(written), std::move(name), *this);
}

RuleBook UserRules::ahead_of(const RuleBook& others) const {
  RuleBook book;
  for (const UserRule& rule : rules_) book.push_back(&rule);
  book.insert(book.end(), others.begin(), others.end());
  return book;
}

void UserRules::attach(Model& model) const {
  if (!definers_.empty()) for_each_node(*model.graph, [&](Node& node) { node.definitions = this; });
}

std::unique_ptr<Graph> UserRules::body_of(const Node& node) const { return define(node).second.graph; }

const UserRule* UserRules::definition_of(const Node& node) const { return define(node).first; }

std::pair<const UserRule*, FunctionBody> UserRules::define(const Node& node) const {
  const auto found = definers_.find(node.op.id());
  if (found == definers_.end()) return {};
  for (const UserRule* rule : found->second) {
    if (FunctionBody body = rule->body_for(node, node); body.graph) return {rule, std::move(body)};
  }
  return {};
}

}  // namespace onnxfit
