#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opset/functions.h"
#include "user_rules/rule_file.h"

namespace onnxfit {

struct Term;

/// The names of the user's rules start with it, so that no release of onnxfit can bring a rule of the same name.
inline constexpr std::string_view kUserRulePrefix = "user:";

/// A rule that replaces a node by the body of a function.
class UserRule : public Rule {
 public:
  /// `definitions` say what the ops in its body compute, where the standard does not.
  UserRule(WrittenRule written, std::string full_name, const Definitions& definitions);
  UserRule(const UserRule&) = delete;
  UserRule& operator=(const UserRule&) = delete;

  const WrittenFunction& function() const { return written_.function; }
  /// Its condition, its assumption and its function, as a block of Markdown.
  std::string source() const;
  /// "acme.rules:7", without the folder.
  std::string place() const;

  /// Whether its condition is false for the node.
  bool is_ruled_out(const Node& node) const;
  /// Its body for a node, analysed; or else why it cannot stand for that node. If the node is a respelled copy,
  /// `original` is the model's own.
  FunctionBody body_for(const Node& node, const Node& original) const;

  std::vector<const UserRule*> alternatives;  ///< All of the user's rules for its op, in the order of reading.

 private:
  Term condition_for(const Node& node) const;
  std::optional<std::string> objection_to(const Node& node) const;
  std::optional<std::string> analyse_body(Graph& body) const;

  WrittenRule written_;
  const Definitions& definitions_;
  Node defaults_;  // It only holds the defaults of the function's attributes.
  // What the views of `Rule` point to.
  std::string name_;
  std::string op_;
  std::string attributes_;
  std::string summary_;
  std::string details_;

  friend Replacement apply_user_rule(Builder& b, const Match& match);
};

}  // namespace onnxfit
