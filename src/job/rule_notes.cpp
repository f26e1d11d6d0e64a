#include "job/rule_notes.h"

#include <algorithm>
#include <set>

#include "rewrite/patch.h"
#include "support/text.h"
#include "target/file/setting.h"

namespace onnxfit {
namespace {

Note trust_in(const UserRule& rule) {
  return {"trusted-definition", cat(rule.ops.text, " computes what rule ", rule.name, " says (", rule.place(),
                                    "): your definition was taken on trust")};
}

}  // namespace

std::vector<const UserRule*> rules_on_trust(const UserRules& rules, const Model& model) {
  std::vector<const UserRule*> found;
  if (rules.all().empty()) return found;
  std::set<std::size_t> ops;
  for_each_node(std::as_const(*model.graph), [&](const Node& node) { ops.insert(node.op.id()); });
  for (const UserRule& rule : rules.all()) {
    // An op that only another rule brings in is tested, or trusted, as a part of that rule.
    const Op op = rule.function().op;
    if (rules.is_on_trust(op) && (ops.contains(op.id()) || !model.functions.empty())) found.push_back(&rule);
  }
  return found;
}

std::vector<Note> trust_taken(const UserRules& rules, const std::vector<const UserRule*>& on_trust,
                              const Fitted& fitted) {
  std::vector<Note> notes;
  if (rules.all().empty() || !fitted.changed) return notes;
  for (const UserRule* rule : on_trust) {
    if (fitted.rewrites.contains(std::string(rule->name))) notes.push_back(trust_in(*rule));
  }
  for_each_node(std::as_const(*fitted.model.graph), [&](const Node& node) {
    if (const UserRule* rule = rules.is_on_trust(node.op) ? rules.definition_of(node) : nullptr)
      add_notes(notes, {trust_in(*rule)});
  });
  return notes;
}

void note_unused_rules(const Job& job, ModelReport& report) {
  const auto was_applied = [&](const UserRule* rule) {
    return std::ranges::count(report.rewrites, rule->name, &Rewrite::rule) > 0 ||
           std::ranges::count(job.options.disabled_rules, rule->name) > 0;
  };
  for (const UserRule& rule : job.user_rules->all()) {
    const Op op = rule.function().op;
    if (std::ranges::any_of(rule.alternatives, was_applied)) continue;
    for (const Blocker& blocker : report.blockers) {
      if (blocker.op != op.name() || blocker.follows >= 0) continue;
      const bool other_domain = blocker.domain != op.domain();
      if (other_domain ? blocker.fixable : blocker.reason.find(kUserRulePrefix) != std::string::npos) continue;
      const std::string why = other_domain ? cat("The model's ", blocker.op,
                                                 " is of another domain: write `domain: ", toml_string(blocker.domain),
                                                 "` in the function's header.")
                                           : "Its condition is false, it does not work there, or a built-in rule took "
                                             "the node; `-v` shows what is tried.";
      report.notes.push_back({"unused-rule", cat("Rule ", rule.name, " (", rule.place(), ") was not used. ", why)});
      break;
    }
  }
}

}  // namespace onnxfit
