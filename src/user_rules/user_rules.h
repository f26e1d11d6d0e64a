#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "graph/model.h"
#include "ops/definitions.h"
#include "user_rules/user_rule.h"

namespace onnxfit {

/// The rules of some files. Where the standard does not define an op, the first of them that suits a node does.
class UserRules final : public Definitions {
 public:
  /// Throws InputError. A rule that is `disabled` defines nothing.
  explicit UserRules(const std::vector<std::string>& files = {}, const std::vector<std::string>& disabled = {});

  /// Without repeats.
  const std::vector<std::string>& files() const { return files_; }
  const std::list<UserRule>& all() const { return rules_; }
  /// These rules and then `others`, so that the user's win a tie.
  RuleBook ahead_of(const RuleBook& others) const;

  /// Has analysis follow the definitions through the model's nodes.
  void attach(Model& model) const;
  std::unique_ptr<Graph> body_of(const Node& node) const override;
  /// The rule that defines the node, or null.
  const UserRule* definition_of(const Node& node) const;
  /// Whether a rule is for this op, and neither the standard nor ONNX Runtime has the op to test it against.
  bool is_on_trust(Op op) const { return std::ranges::count(on_trust_, op) > 0; }

 private:
  void add(WrittenRule written);
  std::pair<const UserRule*, FunctionBody> define(const Node& node) const;

  std::vector<std::string> files_;
  std::list<UserRule> rules_;
  std::map<std::size_t, std::vector<const UserRule*>> definers_;  // By the op's id.
  std::vector<Op> on_trust_;
};

}  // namespace onnxfit
