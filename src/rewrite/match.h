#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rewrite/val.h"

namespace onnxfit {

/// A node, as a rule reads it. An attribute that is absent has the standard's default; without one, asking for it
/// declines the rule, unless a fallback is given.
class Match {
 public:
  Match(Builder& builder, const Node& node) : builder_(builder), node_(node), original_(node) {}
  /// `node` is a respelled copy of `original`.
  Match(Builder& builder, const Node& node, const Node& original)
      : builder_(builder), node_(node), original_(original) {}

  const Node& node() const { return node_; }
  /// As the file spells it.
  const Node& original() const { return original_; }
  Op op() const { return node_.op; }
  bool is(const OpSet& ops) const { return node_.is(ops); }
  int opset() const { return node_.opset; }

  /// Empty if it is omitted.
  Val input(std::size_t index) const { return {builder_, node_.input(index)}; }
  Vals inputs() const;
  std::size_t output_count() const { return node_.outputs().size(); }
  /// Whether anything reads this output.
  bool wants(std::size_t index) const;
  /// What is known of an output.
  const Facts& output(std::size_t index = 0) const;

  bool has(std::string_view attribute) const { return node_.attribute(attribute) != nullptr; }
  std::int64_t integer(std::string_view attribute, std::optional<std::int64_t> fallback = {}) const;
  double real(std::string_view attribute, std::optional<float> fallback = {}) const;
  std::string text(std::string_view attribute, std::optional<std::string> fallback = {}) const;
  Ints ints(std::string_view attribute, std::optional<Ints> fallback = {}) const;

 private:
  Builder& builder_;
  const Node& node_;
  const Node& original_;
};

}  // namespace onnxfit
