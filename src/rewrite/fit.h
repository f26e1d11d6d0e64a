// The entry to rewriting: makes a model legal for a target, as far as the rules allow.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/model.h"
#include "onnxfit/note.h"
#include "rewrite/rule.h"
#include "target/legality.h"

namespace onnxfit {

struct FitOptions {
  std::optional<int> opset;
  bool allow_retype = false;
  bool exact = false;
  bool pad_outputs = false;
  std::optional<std::int64_t> max_rows;
  bool adds_plugins = true;  ///< The result may have plugins of the target's, which ONNX Runtime cannot run.
  bool simplify = false;
  bool sizes_fixed = false;         ///< The user has fixed sizes or values, so what follows from those is precomputed.
  std::optional<int> wished_opset;  ///< It is tried first, if the target takes it and the model's own is lower.
  bool first_fit = false;  ///< Only whether it fits counts, so no further attempt is made to spare it a drawback.
  /// What `review_model` has against the loaded model, if the caller knows that and it is not nothing.
  const std::vector<Finding>* blockers = nullptr;
  std::vector<std::string> disabled_rules;
  std::function<void(const std::string&)> trace;  ///< If set, it is told of every rule that is tried.
};

/// A finding that no rule removed.
struct Obstacle {
  Finding finding;  ///< Points into the rewritten model.
  std::string why;  ///< The shortest failed chain of rules, in words. Empty if no rule is meant for it.
};

/// What one rewrite did to a node of the loaded model.
struct Trace {
  std::vector<std::string> rules;  ///< The first removed the node; the others legalized what that one emitted.
  std::vector<Note> assumptions;
};

struct Fitted {
  Model model;                      ///< Analysed, named and ready to save.
  bool changed = false;             ///< If not, the file fits as it is.
  std::vector<Obstacle> obstacles;  ///< Empty if the model fits.
  std::vector<Finding> cautions;    ///< The target's warnings about the frame and the user's nodes, as they are now.
  std::map<int, Trace> traces;      ///< By `Node::origin`.
  std::map<std::string, int> rewrites;  ///< How often each rule was applied.
  std::vector<Note> assumptions;
  std::vector<Note> warnings;
  std::vector<Note> interface_changes;
  std::set<int> wanted_opsets;     ///< Later opsets, in which the model would be simpler.
  std::vector<Note> fp16_hazards;  ///< Rewrites that hold in float32, but not if the backend drops to float16.
};

/// Tries the opsets that the target prefers, each on a fresh model from `load`, and returns the best result.
/// It keeps the facts of nodes that are `analysed`.
Fitted fit(const std::function<Model()>& load, const Target& target, const RuleBook& rules, const FitOptions& options);

}  // namespace onnxfit
