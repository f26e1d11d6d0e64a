#include "rewrite/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "opset/respell.h"
#include "opset/schema.h"
#include "rewrite/cost.h"
#include "rewrite/drafting.h"
#include "target/if_empty.h"

namespace onnxfit {
namespace {

constexpr int kMostPatches = 20000;
constexpr std::size_t kLongestChain = 14;
// A patch that computes tensors this many times larger than the node's own gets a warning, and past the size below
// it is declined.
constexpr double kNotableGrowth = 32;
constexpr double kMostElements = 1 << 28;

std::string without_full_stop(std::string sentence) {
  if (sentence.ends_with('.')) sentence.pop_back();
  return sentence;
}

/// A rule for the op itself explains more than a general one, and a short chain more than a long one.
/// Returns whether `failure` is the clearest now.
bool keep_clearest(Failure& clearest, Failure failure, const Rule& rule) {
  if (rule.ops.is_any) failure.length += kLongestChain;
  if (failure.why.empty() || (!clearest.why.empty() && failure.length >= clearest.length)) return false;
  clearest = std::move(failure);
  return true;
}

Failure declined(const Rule& rule, const std::string& reason) {
  return reason.empty() ? Failure{} : Failure{cat("Rule ", rule.name, " declines, because ", reason, "."), 1};
}

/// Whether the patch still has the node's op, or else any op, that the target refuses for the same kind of reason.
bool is_refused_alike(Patch& patch, Node& node, const FitSetting& setting, bool any_op = false) {
  const std::optional<Finding> before = refusal(node, setting, Reach::OwnGraph);
  return before && std::ranges::any_of(patch.graph.nodes(), [&](Node& made) {
           const std::optional<Finding> after =
               any_op || made.op == node.op ? refusal(made, setting, Reach::OwnGraph) : std::nullopt;
           return after && after->code == before->code;
         });
}

/// Whether the patch has the node's op on values of the types that the node has.
bool keeps_types(const Patch& patch, const Node& node) {
  const auto type_of = [](const Value* value) { return value ? value->facts.type : DataType::Undefined; };
  return std::ranges::any_of(patch.graph.nodes(), [&](const Node& made) {
    return made.op == node.op && std::ranges::equal(made.inputs(), node.inputs(), {}, type_of, type_of);
  });
}

}  // namespace

bool applies_to(const Rule& rule, const Node& node) {
  if (rule.ops.is_any) return node.op.domain().empty() && op_exists(node.op);
  return rule.ops.named ? node.op == rule.ops.named : node.is(rule.ops.set);
}

std::optional<Finding> spell(Node& node, int opset, Reach reach) {
  if (!node.op.domain().empty() || node.opset == opset) return std::nullopt;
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

bool blocks(const Finding& finding, const FitSetting& setting) {
  const bool doubtful =
      setting.blockers && (finding.undecided || finding.dynamic_size) && finding.node->made_by.empty();
  return (!finding.warning || finding.avoided) &&
         (!doubtful || setting.blockers->contains({finding.node->origin, finding.code}));
}

std::optional<Finding> refusal(Node& node, const FitSetting& setting, Reach reach) {
  std::optional<Finding> misspelled = spell(node, setting.opset, reach);
  if (misspelled && setting.target.has_op(node.op)) return misspelled;
  for (Finding& finding : review(node, setting.target)) {
    if (blocks(finding, setting)) return std::move(finding);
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

Search::Search(const FitSetting& setting, const RuleBook& rules, Trace trace)
    : setting_(setting), rules_(rules), trace_(std::move(trace)) {}

const RuleBook& Search::rules_for(const Node& node, Stage stage) {
  const auto [entry, is_new] = (stage == Stage::Idiom ? idioms_ : lowerings_).try_emplace(node.op.id());
  if (is_new) {
    std::ranges::copy_if(rules_, std::back_inserter(entry->second),
                         [&](const Rule* rule) { return rule->stage == stage && applies_to(*rule, node); });
  }
  return entry->second;
}

bool Search::in_chain(const ChainStep& step) const { return std::ranges::count(chain_, step) > 0; }

void Search::bar(const ChainStep& step) {
  if (std::ranges::count(restraints_.barred, step) == 0) restraints_.barred.push_back(step);
}

Outcome Search::lower(Node& node) {
  budget_ = kMostPatches;
  Outcome outcome = find(node);
  if (!outcome.patch && budget_ <= 0) outcome.failure.why = "The search for a chain of rules was cut short.";
  return outcome;
}

Outcome Search::match_idiom(Node& node, const std::function<bool(const Node&)>& needs_rewriting) {
  Failure clearest;
  for (const Rule* rule : rules_for(node, Stage::Idiom)) {
    budget_ = kMostPatches;
    Draft drafted = draft(*rule, 0, node, setting_);
    const auto refused = [&](const Node* covered) { return needs_rewriting(*covered); };
    if (drafted.patch && !needs_rewriting(node) && std::ranges::none_of(drafted.covered, refused)) continue;
    Outcome outcome = legalize(std::move(drafted), *rule, node);
    if (outcome.patch) return outcome;
    keep_clearest(clearest, std::move(outcome.failure), *rule);
  }
  return {nullptr, clearest};
}

Outcome Search::find(Node& node) {
  const std::string key = setting_.target.caches() ? Memo::key_of(node) : "";
  if (const MemoEntry* known = memo_.find(key, node, chain_)) {
    if (auto outcome = replay(*known, node)) return std::move(*outcome);
  }
  const Restraints outer = std::exchange(restraints_, {});
  const Lookups lookups;
  MemoEntry entry;
  Outcome outcome = try_all(node, entry);
  std::erase_if(restraints_.barred, [&](const ChainStep& step) { return !in_chain(step); });
  restraints_.length = std::min(restraints_.length, chain_.size());
  entry.failure = outcome.failure;
  entry.restraints = restraints_;
  if (budget_ > 0) memo_.add(key, node, lookups.nodes(), std::move(entry));
  for (const ChainStep& step : outer.barred) bar(step);
  restraints_.length = std::max(restraints_.length, outer.length);
  return outcome;
}

/// None if the chain keeps the remembered rule from doing as well again.
std::optional<Outcome> Search::replay(MemoEntry entry, Node& node) {
  for (const ChainStep& step : entry.restraints.barred) bar(step);
  restraints_.length = std::max(restraints_.length, entry.restraints.length);
  // The reason for a node of the model is reported, and may name its values, so it is worked out again.
  if (!entry.cost && !(chain_.empty() && entry.rule)) return Outcome{nullptr, std::move(entry.failure)};
  if (in_chain({entry.rule, node.op})) return std::nullopt;
  Outcome outcome = legalize(draft(*entry.rule, entry.variant, node, setting_), *entry.rule, node);
  const bool alike = entry.cost ? outcome.patch && cost_of(*outcome.patch) <= *entry.cost : !outcome.patch;
  return alike ? std::optional(std::move(outcome)) : std::nullopt;
}

Outcome Search::try_all(Node& node, MemoEntry& entry) {
  Outcome result;
  bool has_own_rule = false;
  for (const Rule* rule : rules_for(node, Stage::Lower)) {
    if (const ChainStep step{rule, node.op}; in_chain(step)) {
      has_own_rule = has_own_rule || !rule->ops.is_any;
      bar(step);
      continue;
    }
    for (std::size_t variant = 0, variants = 1; variant < variants && budget_ > 0; ++variant) {
      Draft drafted = draft(*rule, variant, node, setting_);
      variants = drafted.variants;
      has_own_rule = has_own_rule || (drafted.patch && !rule->ops.is_any);
      // Legalizing hardly ever makes a patch cheaper, so one that loses as it stands is not worth the search.
      if (result.patch && drafted.patch && cost_of(*drafted.patch) >= *entry.cost) continue;
      // The op's own rules have had their turn. Giving them another in every other type multiplies the search.
      // So does a general rule that changes no type and cures nothing, ahead of the one that would.
      if (rule->ops.is_any && drafted.patch && (has_own_rule || keeps_types(*drafted.patch, node)) &&
          is_refused_alike(*drafted.patch, node, setting_))
        continue;
      // Once the op itself has been cured, other ops that need the same cure can only be worse.
      const bool is_cured = result.patch && entry.rule->ops.is_any && result.patch->record.assumptions.empty() &&
                            keeps_types(*result.patch, node);
      if (is_cured && drafted.patch && is_refused_alike(*drafted.patch, node, setting_, true)) continue;
      Outcome outcome = legalize(std::move(drafted), *rule, node);
      if (!outcome.patch) {
        if (!keep_clearest(result.failure, std::move(outcome.failure), *rule) || result.patch) continue;
      } else if (const Cost cost = cost_of(*outcome.patch); !result.patch || cost < *entry.cost) {
        result.patch = std::move(outcome.patch);
        entry.cost = cost;
      } else {
        continue;
      }
      entry.rule = rule;
      entry.variant = variant;
    }
  }
  return result;
}

Outcome Search::legalize(Draft draft, const Rule& rule, const Node& node) {
  const auto tell = [&](const std::string& what) {
    if (trace_ && !what.empty())
      trace_(cat(std::string(2 * chain_.size(), ' '), node.op, " by ", rule.name, ": ", what));
  };
  Growth growth = draft.patch ? growth_of(*draft.patch, node) : Growth{};
  for (const Node* covered : draft.covered)
    growth.factor = std::min(growth.factor, growth_of(*draft.patch, *covered).factor);
  if (growth.factor >= kNotableGrowth && growth.elements > kMostElements) {
    draft = {.reason = cat("it would compute a tensor of ", growth.elements, " elements")};
  }
  if (!draft.patch) {
    tell(draft.reason);
    return {nullptr, declined(rule, draft.reason)};
  }
  if (chain_.size() >= kLongestChain) restraints_.length = kLongestChain;
  if (--budget_ <= 0 || chain_.size() >= kLongestChain) return {};

  tell("trying");
  chain_.push_back({&rule, node.op});
  std::optional<Failure> failure = legalize_nodes(*draft.patch, rule);
  chain_.pop_back();
  if (!failure) failure = assume_not_empty(*draft.patch, rule);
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
      if (rule.ops.is_any && node.op == chain_.back().op) failure = Failure{};
      return std::nullopt;
    }
    const std::size_t added = outcome.patch->graph.nodes().size();
    patch.record.absorb(outcome.patch->record);
    splice(node, *outcome.patch, Reach::OwnGraph);
    return added;
  });
  return failure;
}

/// States it as an assumption if the backend would fail on the patch when nothing is selected.
std::optional<Failure> Search::assume_not_empty(Patch& patch, const Rule& rule) const {
  const auto fails = [&](const Node& node) {
    return has_size_from_data(node) && std::ranges::any_of(review(node, setting_.target), &Finding::if_empty);
  };
  if (std::ranges::none_of(patch.graph.nodes(), fails)) return std::nullopt;
  const Note note{"not-empty", "the data never leaves a selection empty"};
  if (setting_.exact) return declined(rule, "--exact rules out assuming that " + note.message);
  add_notes(patch.record.assumptions, {note});
  return std::nullopt;
}

bool size_follows_data(const Node& node) {
  const auto is_sized_by_data = [](const Value* value) { return value && value->facts.sized_by_data; };
  return std::ranges::any_of(node.outputs(), is_sized_by_data) && std::ranges::none_of(node.inputs(), is_sized_by_data);
}

}  // namespace onnxfit
