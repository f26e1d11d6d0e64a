// The stage after legalization. It keeps a rule's patch only if that is legal as it stands, and cheaper.
#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "rewrite/driver.h"

namespace onnxfit {

class Simplifier {
 public:
  /// Without `options.simplify` it only clears away what rules and fixed sizes have left behind.
  Simplifier(Model& model, const FitSetting& setting, const RuleBook& rules, const FitOptions& options, Driver& driver);

  /// Returns whether it changed anything.
  bool run();

  /// The later opsets which have an op that would have made the model simpler.
  const std::set<int>& wanted_opsets() const { return wanted_opsets_; }

 private:
  bool edit_model();
  bool sweep(Graph& graph);
  bool simplify(Node& node);
  bool follows_fixed_sizes(const Node& node) const;
  bool is_legal(Patch& patch, Node& node);
  void apply(Node& node, Patch& patch);
  const RuleBook& rules_for(const Node& node);

  Model& model_;
  const FitSetting& setting_;
  const FitOptions& options_;
  Driver& driver_;
  RuleBook rules_;
  std::unordered_map<std::size_t, RuleBook> rules_by_op_;
  std::unordered_set<const Value*> precomputed_;
  std::set<int> wanted_opsets_;
  std::int64_t spare_bytes_ = 0;  // How much more the file may grow.
};

}  // namespace onnxfit
