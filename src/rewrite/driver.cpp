#include "rewrite/driver.h"

#include <algorithm>
#include <utility>

#include "analysis/analyse.h"
#include "analysis/selection.h"

namespace onnxfit {
namespace {

// A round can uncover more work: a constant that is known now, a type past a repaired node. Real models need three.
constexpr int kMostRounds = 12;
constexpr std::size_t kMostReturns = 2;

}  // namespace

Driver::Driver(Fitted& fitted, const FitSetting& setting, const RuleBook& rules, Search::Trace trace)
    : fitted_(fitted), setting_(setting), search_(setting, rules, std::move(trace)) {}

void Driver::run() {
  Graph& graph = *fitted_.model.graph;
  for (const int end = round_ + kMostRounds; round_ < end; ++round_) {
    progressed_ = false;
    stuck_ = 0;
    faulty_.clear();
    failures_.clear();
    if (!setting_.target.caches()) forget_analysis(graph);
    replace_idioms(graph);
    mark_shape_values(graph);
    lower(graph);
    if (!progressed_) return;
  }
}

/// Runs forwards, so that the nodes after a repair are analysed with what the repair tells.
void Driver::replace_idioms(Graph& graph) {
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if ((infer_again(node) || is_broken_masked_where(node)) && node.made_by.empty()) faulty_.insert(node.origin);
    spell(node, setting_.opset, Reach::Model);
    Outcome outcome = search_.match_idiom(node, [&](const Node& covered) { return needs_rewriting(covered); });
    if (outcome.patch) {
      if (!outcome.failure.why.empty()) idiom_remarks_.emplace(node.origin, outcome.failure.why);
      apply(node, *outcome.patch);
      continue;
    }
    if (!outcome.failure.why.empty()) failures_.emplace(node.origin, outcome.failure.why);
    for (Graph* subgraph : node.subgraphs()) replace_idioms(*subgraph);
  }
}

void Driver::lower(Graph& graph) {
  sweep_backwards(graph, [&](Node& node) { return lower(node); });
}

/// Returns how many nodes stand in its place.
std::size_t Driver::lower(Node& node) {
  const std::optional<Finding> finding = refusal(node, setting_, Reach::Model);
  const bool refused = finding || is_faulty(node);
  if (refused) {
    const bool futile = finding && keeps_returning(node, *finding);
    if (const std::optional<std::size_t> added = futile ? std::nullopt : replace(node)) return *added;
    ++stuck_;
  }
  const std::size_t stuck_before = stuck_;
  for (Graph* subgraph : node.subgraphs()) lower(*subgraph);
  // What is stuck in a subgraph may go with the node around it: a branch that never runs, a loop's counter.
  return refused || stuck_ == stuck_before ? 1 : replace(node).value_or(1);
}

/// A limit that looks at the whole graph cannot be seen from inside a patch, so a rule may only seem to cure it.
bool Driver::keeps_returning(const Node& node, const Finding& finding) {
  if (node.made_by.empty()) return false;
  std::set<int>& rounds = returns_[{node.origin, finding.code}];
  rounds.insert(round_);
  return rounds.size() > kMostReturns;
}

std::optional<std::size_t> Driver::replace(Node& node) {
  if (is_unused(node)) {
    Patch nothing;
    return apply(node, nothing);
  }
  // Lowering keeps a node's meaning, and a faulty one has none to keep. Only an idiom can repair it.
  Outcome outcome = is_faulty(node) ? Outcome{} : search_.lower(node);
  if (outcome.patch) return apply(node, *outcome.patch);
  if (!outcome.failure.why.empty()) failures_.emplace(node.origin, outcome.failure.why);
  return std::nullopt;
}

std::size_t Driver::apply(Node& node, Patch& patch) {
  const std::size_t added = patch.graph.nodes().size();
  const int origin = node.origin;
  std::vector<int> erased = splice(node, patch, Reach::Model);
  if (std::ranges::count(erased, origin) == 0) erased.push_back(origin);
  record(patch.record, erased);
  return added;
}

void Driver::record(const Record& record, const std::vector<int>& erased) {
  progressed_ = true;
  for (const Rule* rule : record.rules) ++fitted_.rewrites[std::string(rule->name)];
  std::ranges::copy(record.assumptions, std::back_inserter(fitted_.assumptions));
  std::ranges::copy(record.warnings, std::back_inserter(fitted_.warnings));
  std::ranges::copy(record.fp16_hazards, std::back_inserter(fitted_.fp16_hazards));
  for (const int origin : erased) {
    Trace& trace = fitted_.traces[origin];
    for (const Rule* rule : record.rules) {
      if (std::ranges::count(trace.rules, rule->name) == 0) trace.rules.emplace_back(rule->name);
    }
    add_notes(trace.assumptions, record.assumptions);
  }
}

bool Driver::is_faulty(const Node& node) const { return node.made_by.empty() && faulty_.contains(node.origin); }

bool Driver::needs_rewriting(const Node& node) const {
  if (is_faulty(node) || (node.op.domain().empty() && node.opset != setting_.opset)) return true;
  return std::ranges::any_of(review(node, setting_.target),
                             [&](const Finding& finding) { return blocks(finding, setting_); });
}

std::string Driver::why(const Node& node) const {
  if (!node.made_by.empty() && idiom_remarks_.contains(node.origin)) return idiom_remarks_.at(node.origin);
  // Analysis cannot tell whether a Loop's own condition follows the data, or only counts.
  if (size_follows_data(node) && !node.is("Loop")) return kSizeFollowsData;
  if (!node.made_by.empty()) return "";
  const auto found = failures_.find(node.origin);
  return found == failures_.end() ? "" : found->second;
}

}  // namespace onnxfit
