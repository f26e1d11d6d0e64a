// What the search has found for nodes like the current one. It saves time, and never changes an outcome.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "rewrite/cost.h"
#include "rewrite/rule.h"
#include "support/hash_table.h"

namespace onnxfit {

/// A rule at work on an op. None may appear twice in a chain, which ends every cycle.
struct ChainStep {
  const Rule* rule;
  Op op;

  bool operator==(const ChainStep&) const = default;
};
using Chain = std::vector<ChainStep>;

/// How the chain above a node held its search back.
struct Restraints {
  Chain barred;            ///< Steps that were passed over because the chain had them already.
  std::size_t length = 0;  ///< That of the chain, if the search ran into the longest one allowed.

  /// Whether `chain` restrains a search at least as much.
  bool apply_under(const Chain& chain) const;
};

/// Why rules could not help, for the report.
struct Failure {
  std::string why;  ///< Empty if no rule was meant for the node.
  int length = 0;   ///< Of the chain of rules that failed.
};

struct MemoEntry {
  /// The rule whose patch was the best or, if none worked, whose failure was the clearest.
  const Rule* rule = nullptr;
  std::size_t variant = 0;
  std::optional<Cost> cost;  ///< None if no patch worked.
  Failure failure;
  Restraints restraints;
};

class Memo {
 public:
  /// The node's op, its attributes and all facts of its values. Empty if they cannot be spelled, as a subgraph cannot.
  static std::string key_of(const Node& node);

  /// Null unless there is an entry for this key, for the same nodes upstream, that holds under this chain.
  const MemoEntry* find(const std::string& key, const Node& node, const Chain& chain) const;
  /// `seen` are the other nodes that the search has looked at.
  void add(const std::string& key, const Node& node, const std::vector<const Node*>& seen, MemoEntry entry);

 private:
  struct Slot {
    std::vector<bool> route;  // For each value on a walk upstream, whether the search looked at its producer.
    std::string upstream;     // The key of the nodes on that route.
    MemoEntry entry;
  };

  HashMap<std::string, std::vector<Slot>> slots_;
};

}  // namespace onnxfit
