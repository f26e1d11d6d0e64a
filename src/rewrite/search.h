// Finds the best chain of rules that makes one node legal.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "rewrite/builder.h"
#include "rewrite/patch.h"
#include "target/legality.h"

namespace onnxfit {

/// Respells the node in the output opset, with the clean-up that this needs. Returns a finding if that cannot be done.
std::optional<Finding> spell(Node& node, int opset, Reach reach);

/// `spell`, and then the first thing that still stands against the node.
std::optional<Finding> refusal(Node& node, const Setting& setting, Reach reach);

/// Whether this is where a size starts to depend on the data, as it does at NonZero.
bool size_follows_data(const Node& node);
inline constexpr const char* kSizeFollowsData =
    "The size of its result depends on the data, so no rewrite can replace it here.";

/// Why rules could not help, for the report.
struct Failure {
  std::string why;  ///< Empty if no rule was meant for the node.
  int length = 0;   ///< Of the chain of rules that failed.
};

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

  Search(const Setting& setting, const RuleBook& rules, Trace trace);

  /// Tries every rule for a refused node.
  Outcome lower(Node& node);
  /// Tries the idioms that end in this node. One fires only if `is_refused` holds for one of its nodes.
  Outcome match_idiom(Node& node, const std::function<bool(const Node&)>& is_refused);

 private:
  /// A rule at work on an op. None may appear twice in a chain, which ends every cycle.
  struct Step {
    const Rule* rule;
    std::string op;

    bool operator==(const Step&) const = default;
  };
  struct Choice {
    const Rule* rule = nullptr;
    std::size_t variant = 0;
  };
  /// What came of a situation before.
  struct Memory {
    Choice best;
    Failure failure;
    std::vector<Step> barred;  ///< It may have failed just because these were in the chain already.
  };
  using Index = std::unordered_map<std::string, RuleBook>;

  Outcome find(Node& node);
  std::optional<Outcome> recall(const std::string& situation, Node& node);
  Outcome try_all(Node& node, Choice& best);
  Outcome legalize(Draft draft, const Rule& rule, const Node& node);
  std::optional<Failure> legalize_nodes(Patch& patch, const Rule& rule);
  bool in_chain(const Step& step) const;
  const RuleBook& rules_for(const Node& node, Stage stage);

  const Setting& setting_;
  const RuleBook& rules_;
  Trace trace_;
  Index idioms_;
  Index lowerings_;
  std::unordered_map<std::string, std::vector<Memory>> memories_;
  std::vector<Step> chain_;
  std::vector<Step> barred_;  // The steps that the cycle guard has refused during the current `find`.
  int budget_ = 0;            // How many more patches may be built for the current node of the model.
};

}  // namespace onnxfit
