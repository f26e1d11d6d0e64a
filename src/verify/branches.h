// Tells which branches of a model's Ifs a run has taken.
#pragma once

#include <optional>
#include <vector>

#include "onnxfit/note.h"
#include "verify/part.h"

namespace onnxfit::verify {

struct Branch {
  const Node* node = nullptr;  ///< The If.
  bool way = true;             ///< The condition on which it runs.
  const Graph* graph = nullptr;
  std::optional<std::size_t> outer;  ///< The branch that it lies in.
  bool changed = false;              ///< The other model has no such branch, or a rewrite feeds this one alone.
  bool wanted = true;                ///< It can run, for all that is known, and no other watch answers for it.
};

using Decisions = std::unordered_map<const Node*, bool>;
using Taken = std::unordered_set<const Graph*>;

class BranchWatch {
 public:
  /// `decisions` tells the way of some Ifs, beyond those whose condition is constant. With `only_new`, an If that
  /// `other` has too is left to the watch on that. An If that is gone under one of the `assumptions` is not wanted.
  BranchWatch(Part part, const Model& other, const Decisions& decisions, const std::vector<Note>& assumptions,
              bool only_new);

  /// Each after the one that it lies in. Empty if the models' branches are all the same.
  const std::vector<Branch>& branches() const { return branches_; }
  /// Runs as much of the part as it takes to tell.
  Taken taken(const Data& inputs);

 private:
  void add_branches(const Node& node, std::optional<std::size_t> outer);
  void start_probe();
  Value* add_tally(const Graph& source, Graph& copy, Graph& top, int opset) const;

  Part part_;
  std::vector<Branch> branches_;
  NodeSet plain_;  // The Ifs of the main graph with none inside. Their conditions tell all.
  std::optional<Runner> probe_;
};

/// Whether `decisions` keep the branch, or one around it, from running.
bool is_ruled_out(const std::vector<Branch>& branches, std::size_t index, const Decisions& decisions);

}  // namespace onnxfit::verify
