#pragma once

#include <map>
#include <set>
#include <string>

#include "rewrite/fit.h"
#include "rewrite/search.h"

namespace onnxfit {

/// Rewrites the nodes of one model for one opset, and keeps the account of it.
class Driver {
 public:
  Driver(Fitted& fitted, const FitSetting& setting, const RuleBook& rules, Search::Trace trace);

  /// Analyses, replaces idioms and lowers refused nodes, until nothing changes.
  void run();
  /// Adds a rewrite to the account, repeated notes and all. `erased` are the origins of the user's nodes that it
  /// removed.
  void record(const Record& record, const std::vector<int>& erased);
  /// Whether the last round left a node that it would have liked to replace.
  bool is_stuck() const { return stuck_ > 0; }

  /// Why the rules could not remove this node. Empty if none is meant for it.
  std::string why(const Node& node) const;

 private:
  void replace_idioms(Graph& graph);
  void lower(Graph& graph);
  std::size_t lower(Node& node);
  std::optional<std::size_t> replace(Node& node);
  std::size_t apply(Node& node, Patch& patch);
  bool keeps_returning(const Node& node, const Finding& finding);
  bool needs_rewriting(const Node& node) const;
  bool is_faulty(const Node& node) const;

  Fitted& fitted_;
  const FitSetting& setting_;
  Search search_;
  int round_ = 0;
  bool progressed_ = false;
  // By origin and finding: the rounds in which a node that a rule made was refused for that.
  std::map<std::pair<int, std::string>, std::set<int>> returns_;
  std::size_t stuck_ = 0;                     // Counts the refused nodes that had to stay in this round.
  std::set<int> faulty_;                      // The origins of the user's nodes that cannot run on their inputs.
  std::map<int, std::string> failures_;       // By origin, for the current round.
  std::map<int, std::string> idiom_remarks_;  // By origin: what an idiom said of the nodes that it put there.
};

}  // namespace onnxfit
