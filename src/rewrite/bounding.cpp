#include "rewrite/bounding.h"

#include <algorithm>

#include "analysis/selection.h"
#include "rewrite/search.h"
#include "support/text.h"

namespace onnxfit {
namespace {

bool follows_data(const Value* value) { return value && value->facts.sized_by_data; }

bool is_ours(const Obstacle& obstacle) { return obstacle.finding.node && !obstacle.finding.node->made_by.empty(); }

bool leaves_own_obstacle(const Fitted& bounded) {
  return std::ranges::any_of(bounded.obstacles, [](const Obstacle& obstacle) {
    return is_ours(obstacle) && obstacle.finding.node->made_by == "bounded";
  });
}

/// Why an attempt in which the rule did its work is of no use. Empty if it is.
std::string fault_of(const Fitted& bounded, const Fitted& plain) {
  const auto is_new = [&](const Obstacle& obstacle) {
    return is_ours(obstacle) && std::ranges::none_of(plain.obstacles, [&](const Obstacle& old) {
             return is_ours(old) && old.finding.node->origin == obstacle.finding.node->origin;
           });
  };
  const auto found = std::ranges::find_if(bounded.obstacles, is_new);
  if (found == bounded.obstacles.end()) return "";
  const Node& node = *found->finding.node;
  std::string message = found->finding.message;
  if (message.ends_with('.')) message.pop_back();
  return cat("rule ", node.made_by, " would need ", node.op, ". ", message);
}

}  // namespace

bool has_size_from_data(const Obstacle& obstacle) {
  const Node* node = obstacle.finding.node;
  return node &&
         (std::ranges::any_of(node->inputs(), follows_data) || std::ranges::any_of(node->outputs(), follows_data) ||
          (!aten_operator(*node).empty() && node->output() && as_selection(*node->output())));
}

bool has_outputs_to_pad(const Model& model, const FitOptions& options) {
  return options.pad_outputs && std::ranges::any_of(model.graph->outputs(), follows_data);
}

Fitted with_bounds(const FitOptions& options, std::set<int>& helped, const std::function<Fitted(Bounding*)>& attempt) {
  Bounding bounding{
      .pad_outputs = options.pad_outputs, .max_rows = options.max_rows, .adds_plugins = options.adds_plugins};
  if (!helped.empty()) {
    Bounding as_before = bounding;
    as_before.may_abridge = false;
    as_before.stuck = helped;
    if (Fitted bounded = attempt(&as_before); as_before.applied && !leaves_own_obstacle(bounded)) return bounded;
  }
  Fitted plain = attempt(nullptr);
  for (const Obstacle& obstacle : plain.obstacles) {
    if (has_size_from_data(obstacle)) bounding.stuck.insert(obstacle.finding.node->origin);
  }
  const bool is_asked = has_outputs_to_pad(plain.model, options);
  if (bounding.stuck.empty() && !is_asked) return plain;

  Fitted bounded = attempt(&bounding);
  if (bounding.abridged && fault_of(bounded, plain).empty()) {
    bounding.may_abridge = false;
    bounded = attempt(&bounding);
  }
  if (bounding.applied) {
    bounding.failure = fault_of(bounded, plain);
    const bool helps = bounded.obstacles.size() < plain.obstacles.size() + (is_asked ? 1 : 0);
    if (helps && bounding.failure.empty()) {
      helped = bounding.stuck;
      return bounded;
    }
  }
  if (is_asked && plain.obstacles.empty()) {
    const std::string why = bounding.failure.empty() ? "no bound on their sizes is known" : bounding.failure;
    plain.warnings.push_back({"outputs-not-padded", cat("The outputs are not padded: ", why, ".")});
  }
  for (Obstacle& obstacle : plain.obstacles) {
    if (obstacle.why == kSizeFollowsData && !bounding.failure.empty())
      obstacle.why = cat("The size of its result depends on the data, and ", bounding.failure, ".");
  }
  return plain;
}

}  // namespace onnxfit
