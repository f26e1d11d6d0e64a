#include "job/blockers.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>

#include "job/root_causes.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

/// What a finding is about, in terms that hold across copies of a model: a node's origin, or else a value's name.
using Subject = std::pair<int, std::string>;

Subject subject_of(const Finding& finding) {
  if (finding.node) return {finding.node->origin, ""};
  return {-1, finding.value ? finding.value->name : ""};
}

bool blocks(const Finding& finding) { return !finding.warning; }

std::string why_it_stays(const Obstacle& obstacle) {
  const Node* node = obstacle.finding.node;
  if (!obstacle.why.empty()) return obstacle.why;
  return node ? "No rule rewrites it." : "`convert` cannot change that by itself.";
}

/// Why a rewrite that was made did not help.
std::string why_rewrite_fails(const Obstacle& obstacle) {
  if (!obstacle.why.empty()) return obstacle.why;
  const Node& node = *obstacle.finding.node;
  return cat("Rule ", node.made_by, " leaves a ", node.op, " node that is refused too: ", obstacle.finding.message);
}

/// `kept` are the user's nodes that the attempt left in place.
void mark_fixable(Blocker& blocker, const Finding& finding, const Model& original, const Fitted& fitted,
                  const std::unordered_set<int>& kept) {
  blocker.fixable = true;
  if (const auto trace = fitted.traces.find(blocker.node_index); finding.node && trace != fitted.traces.end()) {
    blocker.rules = trace->second.rules;
    blocker.assumptions = trace->second.assumptions;
  }
  if (!blocker.rules.empty()) return;
  const auto& changes = fitted.interface_changes;
  const auto has = [&](std::string_view code) { return std::ranges::count(changes, code, &Note::code) > 0; };
  const auto fixes_it = [&](const Note& change) {
    return change.code == "fixed-value" && change.tensor == blocker.tensor;
  };
  if (finding.dynamic_size && has("fixed-shape")) {
    blocker.reason = "`convert` removes it by fixing the sizes that you gave.";
  } else if (finding.node ? has("fixed-value") &&
                                (!kept.contains(blocker.node_index) || fitted.model.opset() == original.opset())
                          : std::ranges::any_of(changes, fixes_it)) {
    blocker.reason = "`convert` removes it, given the values that you fixed.";
  } else if (finding.node && !kept.contains(blocker.node_index)) {
    blocker.reason = "`convert` drops it, since its other rewrites leave no use for it.";
  } else if (fitted.model.opset() != original.opset() && (finding.node || finding.code.ends_with("opset"))) {
    blocker.reason =
        cat("`convert` ", finding.node ? "respells it for" : "writes", " opset ", fitted.model.opset(), ".");
  } else {
    blocker.reason = "`convert` puts that right.";
  }
}

/// Decides each blocker's fate. Returns blockers for the obstacles that are none of them, which go to `unmatched`.
std::vector<Blocker> settle(const Model& original, const std::vector<Finding>& findings, const Fitted& fitted,
                            std::span<Blocker> blockers, std::vector<Finding>& unmatched) {
  std::multimap<Subject, std::size_t> positions;
  for (std::size_t i = 0; i < findings.size(); ++i) positions.emplace(subject_of(findings[i]), i);
  std::vector<bool> stays(findings.size());
  std::vector<Blocker> further;
  for (const Obstacle& obstacle : fitted.obstacles) {
    const bool ours = obstacle.finding.node && !obstacle.finding.node->made_by.empty();
    bool matched = false;
    for (auto [at, end] = positions.equal_range(subject_of(obstacle.finding)); at != end; ++at) {
      const std::size_t i = at->second;
      if (!ours && findings[i].code != obstacle.finding.code) continue;
      blockers[i].reason = ours ? why_rewrite_fails(obstacle) : why_it_stays(obstacle);
      // Now that its facts are known, it turns out to have a fault of its own.
      if (findings[i].undecided && !obstacle.finding.undecided && !ours) blockers[i].message = obstacle.finding.message;
      stays[i] = matched = true;
    }
    if (matched) continue;
    unmatched.push_back(obstacle.finding);
    Blocker& blocker = further.emplace_back(to_blocker(obstacle.finding));
    blocker.after_rewriting = true;
    blocker.reason = why_it_stays(obstacle);
  }
  const std::unordered_set<int> kept = kept_nodes(fitted);
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (!stays[i]) mark_fixable(blockers[i], findings[i], original, fitted, kept);
  }
  return further;
}

/// What stays although the node that it followed from goes has a cause of its own.
void release_followers(std::span<Blocker> blockers) {
  std::unordered_map<int, bool> stays;
  for (const Blocker& blocker : blockers) stays[blocker.node_index] |= !blocker.fixable;
  for (Blocker& blocker : blockers) {
    if (blocker.follows >= 0 && !blocker.fixable && !stays[blocker.follows]) blocker.follows = -1;
  }
}

/// Points the blockers that stay only because a size comes from the data at the node that takes that size, and adds a
/// blocker for that node to `roots`. A lone one speaks for itself.
void fold_effects(const Job& job, const Model& model, const std::vector<Finding>& findings, std::span<Blocker> blockers,
                  std::map<int, Blocker>& roots) {
  const std::vector<const Node*> causes = causes_downstream(model, findings, job.target());
  std::unordered_map<const Node*, std::set<int>> effects;
  for (std::size_t i = 0; i < causes.size(); ++i) {
    if (causes[i] && !blockers[i].fixable) effects[causes[i]].insert(blockers[i].node_index);
  }
  for (std::size_t i = 0; i < causes.size(); ++i) {
    const Node* taker = causes[i];
    if (!effects.contains(taker) || (effects.at(taker).size() == 1 && !roots.contains(taker->origin))) continue;
    blockers[i].follows = taker->origin;
    if (roots.contains(taker->origin)) continue;
    Blocker& root = roots[taker->origin] =
        to_blocker({.code = "size-from-data",
                    .message = cat("The size of its result is computed from the data. ", job.target().info().title,
                                   " takes all that leads there for a computation of sizes, and allows little in one."),
                    .node = taker});
    root.after_rewriting = blockers[i].after_rewriting;
    root.reason = "No rule can know that size ahead.";
  }
}

/// Sets `accepted_from`. Later versions are read only as long as something is still refused.
void find_later_versions(const Job& job, const Model& model, const std::vector<Finding>& findings,
                         std::span<Blocker> blockers) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (blockers[i].follows < 0 && findings[i].code != "invalid-node") open.push_back(i);
  }
  for (const std::string& name : job.target().later_versions()) {
    if (open.empty()) return;
    const Target& later = job.targets->related(name);
    std::multimap<Subject, std::string> frame;
    for (const Finding& finding : review_frame(model, later)) {
      if (blocks(finding)) frame.emplace(subject_of(finding), finding.code);
    }
    const auto is_refused = [&](const Finding& finding) {
      if (finding.node) return std::ranges::any_of(review(*finding.node, later), blocks);
      const auto [begin, end] = frame.equal_range(subject_of(finding));
      return std::any_of(begin, end, [&](const auto& other) { return finding.value || other.second == finding.code; });
    };
    std::erase_if(open, [&](std::size_t i) {
      if (is_refused(findings[i])) return false;
      blockers[i].accepted_from = name;
      return true;
    });
  }
}

}  // namespace

std::unordered_set<int> kept_nodes(const Fitted& fitted) {
  std::unordered_set<int> kept;
  for_each_node(*fitted.model.graph, [&](const Node& node) {
    if (node.made_by.empty()) kept.insert(node.origin);
  });
  return kept;
}

Blocker to_blocker(const Finding& finding) {
  Blocker blocker{.code = finding.code, .message = finding.message};
  blocker.silently_wrong = finding.silently_wrong && !finding.undecided;
  if (finding.value) blocker.tensor = finding.value->name;
  if (const Node* node = finding.node) {
    blocker.op = node->op.name();
    blocker.domain = node->op.domain();
    blocker.node = label(*node);
    blocker.node_index = node->origin;
    blocker.graph_path = graph_path(*node);
  }
  return blocker;
}

std::vector<Blocker> explain(const Job& job, const Model& original, const std::vector<Finding>& findings,
                             const Fitted& fitted) {
  std::vector<Blocker> blockers;
  blockers.reserve(findings.size());
  for (const Finding& finding : findings) blockers.push_back(to_blocker(finding));
  for (auto blocker = blockers.begin(); const int cause : causes_upstream(original, findings))
    blocker++->follows = cause;
  std::vector<Finding> unmatched;
  std::vector<Blocker> further = settle(original, findings, fitted, blockers, unmatched);
  release_followers(blockers);
  std::map<int, Blocker> roots;
  if (!fitted.obstacles.empty()) {
    fold_effects(job, original, findings, blockers, roots);
    fold_effects(job, fitted.model, unmatched, further, roots);
  }
  const bool converted = !job.output.empty() && fitted.obstacles.empty();
  if (!converted) find_later_versions(job, original, findings, blockers);
  for (auto& [origin, root] : std::views::reverse(roots)) blockers.insert(blockers.begin(), std::move(root));
  blockers.insert(blockers.end(), further.begin(), further.end());
  return blockers;
}

std::vector<Note> summarize_warnings(const std::vector<Finding>& warnings) {
  std::map<std::pair<std::string, std::string>, std::vector<const Finding*>> kinds;
  for (const Finding& warning : warnings) kinds[{warning.code, warning.message}].push_back(&warning);
  std::vector<Note> notes;
  for (const auto& [kind, alike] : kinds) {
    const Finding& first = *alike.front();
    Note& note = notes.emplace_back(Note{first.code, first.message});
    std::vector<std::string> names;
    for (const Finding* warning : alike) {
      if (warning->node || warning->value)
        names.push_back(warning->node ? label(*warning->node) : warning->value->name);
    }
    if (names.empty()) continue;
    note.message += cat(" (", counted(names.size(), first.node ? "node" : "tensor"), ": ", first_few(names), ")");
    if (alike.size() == 1 && first.value) note.tensor = first.value->name;
  }
  return notes;
}

}  // namespace onnxfit
