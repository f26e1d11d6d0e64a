#include "rewrite/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "opset/respell.h"
#include "opset/schema.h"
#include "rewrite/cost.h"
#include "rewrite/drafting.h"
#include "rewrite/situation.h"

namespace onnxfit {
namespace {

constexpr int kMostPatches = 20000;
constexpr std::size_t kLongestChain = 14;
// A patch that computes tensors this many times larger than the node's own gets a warning, and past the size below
// it is declined.
constexpr double kNotableGrowth = 32;
constexpr double kMostElements = 1 << 28;

std::string full_name(const Node& node) { return node.domain.empty() ? node.op : cat(node.domain, "::", node.op); }

bool applies_to(const Rule& rule, const Node& node) {
  if (rule.ops == "*") return node.domain.empty() && op_exists(node.op);
  return std::ranges::count(split(rule.ops, ' '), full_name(node)) > 0;
}

std::string without_full_stop(std::string sentence) {
  if (sentence.ends_with('.')) sentence.pop_back();
  return sentence;
}

/// A rule for the op itself explains more than a general one, and a short chain more than a long one.
void keep_clearest(Failure& clearest, Failure failure, const Rule& rule) {
  if (failure.why.empty()) return;
  if (rule.ops == "*") failure.length += kLongestChain;
  if (clearest.why.empty() || failure.length < clearest.length) clearest = std::move(failure);
}

Failure declined(const Rule& rule, const std::string& reason) {
  return reason.empty() ? Failure{} : Failure{cat("Rule ", rule.name, " declines, because ", reason, "."), 1};
}

/// Whether the patch still has the node's op, and the target refuses it for the same kind of reason.
bool is_refused_alike(Patch& patch, Node& node, const Setting& setting) {
  const std::optional<Finding> before = refusal(node, setting, Reach::OwnGraph);
  return before && std::ranges::any_of(patch.graph.nodes(), [&](Node& made) {
           const std::optional<Finding> after =
               made.op == node.op ? refusal(made, setting, Reach::OwnGraph) : std::nullopt;
           return after && after->code == before->code;
         });
}

}  // namespace

std::optional<Finding> spell(Node& node, int opset, Reach reach) {
  if (!node.domain.empty() || node.opset == opset) return std::nullopt;
  if (op_version(node.op, node.opset) == op_version(node.op, opset)) {
    node.opset = opset;
    return std::nullopt;
  }
  std::vector<Value*> inputs = node.inputs();
  if (const auto obstacle = respell(node, opset)) {
    return Finding{"opset", cat("It cannot be written in opset ", opset, ": ", *obstacle, "."), false, &node};
  }
  erase_orphans(std::move(inputs), node.graph(), reach);
  return std::nullopt;
}

std::optional<Finding> refusal(Node& node, const Setting& setting, Reach reach) {
  std::optional<Finding> misspelled = spell(node, setting.opset, reach);
  if (misspelled && setting.target.has_op(node.op)) return misspelled;
  for (Finding& finding : review(node, setting.target)) {
    if (!finding.warning || finding.avoided) return std::move(finding);
  }
  return misspelled;
}

void sweep_backwards(Graph& graph, const std::function<std::optional<std::size_t>(Node&)>& visit) {
  for (auto done = graph.nodes().end(); done != graph.nodes().begin();) {
    const std::optional<std::size_t> standing = visit(*std::prev(done));
    if (!standing) return;
    done = std::prev(done, static_cast<std::ptrdiff_t>(*standing));
  }
}

Search::Search(const Setting& setting, const RuleBook& rules, Trace trace)
    : setting_(setting), rules_(rules), trace_(std::move(trace)) {}

const RuleBook& Search::rules_for(const Node& node, Stage stage) {
  const auto [entry, is_new] = (stage == Stage::Idiom ? idioms_ : lowerings_).try_emplace(full_name(node));
  if (is_new) {
    std::ranges::copy_if(rules_, std::back_inserter(entry->second),
                         [&](const Rule* rule) { return rule->stage == stage && applies_to(*rule, node); });
  }
  return entry->second;
}

bool Search::in_chain(const Step& step) const { return std::ranges::find(chain_, step) != chain_.end(); }

Outcome Search::lower(Node& node) {
  budget_ = kMostPatches;
  barred_.clear();
  Outcome outcome = find(node);
  if (!outcome.patch && budget_ <= 0) outcome.failure.why = "The search for a chain of rules was cut short.";
  return outcome;
}

Outcome Search::match_idiom(Node& node, const std::function<bool(const Node&)>& is_refused) {
  Failure clearest;
  for (const Rule* rule : rules_for(node, Stage::Idiom)) {
    budget_ = kMostPatches;
    barred_.clear();
    Draft drafted = draft(*rule, 0, node, setting_);
    const auto refused = [&](const Node* covered) { return is_refused(*covered); };
    if (drafted.patch && !is_refused(node) && std::ranges::none_of(drafted.covered, refused)) continue;
    Outcome outcome = legalize(std::move(drafted), *rule, node);
    if (outcome.patch) return outcome;
    keep_clearest(clearest, std::move(outcome.failure), *rule);
  }
  return {nullptr, clearest};
}

Outcome Search::find(Node& node) {
  const std::string situation = situation_of(node);
  if (auto known = recall(situation, node)) return std::move(*known);

  std::vector<Step> barred_before = std::exchange(barred_, {});
  Choice best;
  Outcome outcome = try_all(node, best);
  std::erase_if(barred_, [&](const Step& step) { return !in_chain(step); });
  if (!situation.empty() && budget_ > 0) memories_[situation].push_back({best, outcome.failure, barred_});
  std::ranges::move(barred_before, std::back_inserter(barred_));
  return outcome;
}

std::optional<Outcome> Search::recall(const std::string& situation, Node& node) {
  const auto found = memories_.find(situation);
  if (found == memories_.end()) return std::nullopt;
  // By index and by value, since a replay can add memories.
  for (std::size_t i = 0, count = found->second.size(); i < count; ++i) {
    const Memory memory = memories_[situation][i];
    if (!std::ranges::all_of(memory.barred, [&](const Step& step) { return in_chain(step); })) continue;
    if (memory.best.rule && in_chain({memory.best.rule, node.op})) continue;
    std::ranges::copy(memory.barred, std::back_inserter(barred_));
    if (!memory.best.rule) return Outcome{nullptr, memory.failure};
    Outcome outcome = legalize(draft(*memory.best.rule, memory.best.variant, node, setting_), *memory.best.rule, node);
    return outcome.patch ? std::optional(std::move(outcome)) : std::nullopt;
  }
  return std::nullopt;
}

Outcome Search::try_all(Node& node, Choice& best) {
  Outcome result;
  Cost least;
  bool has_own_rule = false;
  for (const Rule* rule : rules_for(node, Stage::Lower)) {
    if (const Step step{rule, node.op}; in_chain(step)) {
      has_own_rule = has_own_rule || rule->ops != "*";
      if (std::ranges::find(barred_, step) == barred_.end()) barred_.push_back(step);
      continue;
    }
    for (std::size_t variant = 0, variants = 1; variant < variants && budget_ > 0; ++variant) {
      Draft drafted = draft(*rule, variant, node, setting_);
      variants = drafted.variants;
      has_own_rule = has_own_rule || (drafted.patch && rule->ops != "*");
      // Legalizing hardly ever makes a patch cheaper, so one that loses as it stands is not worth the search.
      if (result.patch && drafted.patch && cost_of(*drafted.patch) >= least) continue;
      // The op's own rules have had their turn. Giving them another in every other type multiplies the search.
      if (has_own_rule && rule->ops == "*" && drafted.patch && is_refused_alike(*drafted.patch, node, setting_))
        continue;
      Outcome outcome = legalize(std::move(drafted), *rule, node);
      if (!outcome.patch) {
        keep_clearest(result.failure, std::move(outcome.failure), *rule);
      } else if (const Cost cost = cost_of(*outcome.patch); !result.patch || cost < least) {
        result.patch = std::move(outcome.patch);
        least = cost;
        best = {rule, variant};
      }
    }
  }
  return result;
}

Outcome Search::legalize(Draft draft, const Rule& rule, const Node& node) {
  const auto tell = [&](const std::string& what) {
    if (trace_ && !what.empty())
      trace_(cat(std::string(2 * chain_.size(), ' '), node.op, " by ", rule.name, ": ", what));
  };
  const Growth growth = draft.patch ? growth_of(*draft.patch, node) : Growth{};
  if (growth.factor >= kNotableGrowth && growth.elements > kMostElements) {
    draft = {.reason = cat("it would compute a tensor of ", growth.elements, " elements")};
  }
  if (!draft.patch) {
    tell(draft.reason);
    return {nullptr, declined(rule, draft.reason)};
  }
  if (--budget_ <= 0 || chain_.size() >= kLongestChain) return {};

  tell("trying");
  chain_.push_back({&rule, node.op});
  std::optional<Failure> failure = legalize_nodes(*draft.patch, rule);
  chain_.pop_back();
  tell(failure ? failure->why : "works");
  if (failure) return {nullptr, draft.reason.empty() ? *failure : declined(rule, draft.reason)};

  if (growth.factor >= kNotableGrowth) {
    const std::string message = cat("Rule ", rule.name, " computes a tensor about ", std::llround(growth.factor),
                                    " times as large as any of the ", node.op, " that it replaces.");
    add_notes(draft.patch->record.warnings, {{"costly-rewrite", message, ""}});
  }
  return {std::move(draft.patch), declined(rule, draft.reason)};
}

std::optional<Failure> Search::legalize_nodes(Patch& patch, const Rule& rule) {
  std::optional<Failure> failure;
  sweep_backwards(patch.graph, [&](Node& node) -> std::optional<std::size_t> {
    const std::optional<Finding> finding = refusal(node, setting_, Reach::OwnGraph);
    if (!finding) return 1;
    Outcome outcome = find(node);
    if (!outcome.patch) {
      const std::string cause = size_follows_data(node) ? kSizeFollowsData : finding->message;
      failure = {cat("Rule ", rule.name, " would need ", node.op, ". ", without_full_stop(cause), "."),
                 outcome.failure.length % static_cast<int>(kLongestChain) + 2};
      // That a general rule ends at the very op that it started from explains nothing.
      if (rule.ops == "*" && node.op == chain_.back().op) failure = Failure{};
      return std::nullopt;
    }
    const std::size_t added = outcome.patch->graph.nodes().size();
    patch.record.absorb(outcome.patch->record);
    splice(node, *outcome.patch, Reach::OwnGraph);
    return added;
  });
  return failure;
}

bool size_follows_data(const Node& node) {
  const auto is_sized_by_data = [](const Value* value) { return value && value->facts.sized_by_data; };
  return std::ranges::any_of(node.outputs(), is_sized_by_data) && std::ranges::none_of(node.inputs(), is_sized_by_data);
}

}  // namespace onnxfit
