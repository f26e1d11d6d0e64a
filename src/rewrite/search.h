// Finds the best chain of rules that makes one node legal.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "rewrite/builder.h"
#include "rewrite/memo.h"
#include "rewrite/patch.h"
#include "target/legality.h"

namespace onnxfit {

/// Respells the node in the output opset, with the clean-up that this needs. Returns a finding if that cannot be done.
std::optional<Finding> spell(Node& node, int opset, Reach reach);

/// Whether the node's op is among those that the rule starts from.
bool applies_to(const Rule& rule, const Node& node);

/// Whether the finding is a reason to rewrite its node.
bool blocks(const Finding& finding, const FitSetting& setting);

/// `spell`, and then the first thing that still stands against the node.
std::optional<Finding> refusal(Node& node, const FitSetting& setting, Reach reach);

/// Whether this is where a size starts to depend on the data, as it does at NonZero.
bool size_follows_data(const Node& node);
inline constexpr const char* kSizeFollowsData =
    "The size of its result depends on the data, so no rewrite can replace it here.";

struct Outcome {
  std::unique_ptr<Patch> patch;  ///< All of its nodes are legal. Null on failure.
  Failure failure;  ///< Beside a patch: what to say if its nodes are refused after all, once they are in the model.
};

/// Visits the nodes from the last to the first, so that those whose readers go are gone before their turn.
/// `visit` may replace the node, and returns how many now stand in its place; or none, to stop.
void sweep_backwards(Graph& graph, const std::function<std::optional<std::size_t>(Node&)>& visit);

class Search {
 public:
  using Trace = std::function<void(const std::string&)>;

  Search(const FitSetting& setting, const RuleBook& rules, Trace trace);

  /// Tries every rule for a refused node.
  Outcome lower(Node& node);
  /// Tries the idioms that end in this node. One fires only if `needs_rewriting` holds for one of its nodes.
  Outcome match_idiom(Node& node, const std::function<bool(const Node&)>& needs_rewriting);

 private:
  using Index = std::unordered_map<std::size_t, RuleBook>;  // By the op's id.

  Outcome find(Node& node);
  std::optional<Outcome> replay(MemoEntry entry, Node& node);
  Outcome try_all(Node& node, MemoEntry& entry);
  Outcome legalize(Draft draft, const Rule& rule, const Node& node);
  std::optional<Failure> legalize_nodes(Patch& patch, const Rule& rule);
  std::optional<Failure> assume_not_empty(Patch& patch, const Rule& rule) const;
  bool in_chain(const ChainStep& step) const;
  void bar(const ChainStep& step);
  const RuleBook& rules_for(const Node& node, Stage stage);

  const FitSetting& setting_;
  const RuleBook& rules_;
  Trace trace_;
  Index idioms_;
  Index lowerings_;
  Memo memo_;
  Chain chain_;
  Restraints restraints_;  // Those that the current `find` has met.
  int budget_ = 0;         // How many more patches may be built for the current node of the model.
};

}  // namespace onnxfit
