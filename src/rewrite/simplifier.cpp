#include "rewrite/simplifier.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "analysis/analyse.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "rewrite/drafting.h"
#include "rewrite/pass.h"
#include "rewrite/tidy.h"

namespace onnxfit {
namespace {

constexpr int kMostSweeps = 12;
// The file may grow by this much, and by this share of its constants.
constexpr std::int64_t kSpareBytes = 1 << 20;
constexpr std::int64_t kSpareShare = 10;
/// Less than this is the price of a list of sizes, and counts for nothing.
constexpr std::int64_t kTrifle = 256;

/// What some nodes cost.
struct Bill {
  std::int64_t nodes = 0;
  double work = 0;
  std::int64_t bytes = 0;

  void add(const Node& node) {
    ++nodes;
    if (node.is("Constant")) return add(*node.output());
    work += nominal_work(node);
    for (const Graph* subgraph : node.subgraphs()) add(*subgraph);
  }
  void add(const Value& stored) { bytes += stored.facts.constant ? stored.facts.constant->byte_size() : 0; }
  void add(const Graph& graph) {
    for (const Node& node : graph.nodes()) add(node);
    for (const Value* initializer : graph.initializers()) add(*initializer);
  }
};

std::int64_t stored_bytes(const Graph& graph) {
  Bill bill;
  for (const Value* initializer : graph.initializers()) bill.add(*initializer);
  for (const Node& node : graph.nodes()) {
    if (node.is("Constant") && node.output()) bill.add(*node.output());
    for (const Graph* subgraph : node.subgraphs()) bill.bytes += stored_bytes(*subgraph);
  }
  return bill.bytes;
}

std::vector<Value*> reads_of(const Patch& patch) {
  std::vector<Value*> reads = patch.results();
  for (const Node& node : patch.graph.nodes()) add_reads(node, reads);
  return reads;
}

struct Saving : Bill {
  /// Whether a computed value that stays loses a reader. Once all its readers do without it, it goes too.
  bool bypasses = false;
};

/// The node, and all that nothing would read any more if something that reads `kept` stood in its place.
Saving saved_by_replacing(const Node& node, const std::vector<Value*>& kept) {
  Saving saving;
  std::unordered_map<const Value*, std::size_t> readers_gone;
  const auto is_orphan = [&](const Value* value) {
    return !value || (readers_gone[value] == value->uses().size() && std::ranges::count(kept, value) == 0);
  };
  std::vector<Value*> reads;
  for (std::vector<const Node*> pending = {&node}; !pending.empty();) {
    const Node& gone = *pending.back();
    pending.pop_back();
    saving.add(gone);
    const std::size_t first = reads.size();
    add_reads(gone, reads);
    for (const Value* read : std::span(reads).subspan(first)) {
      ++readers_gone[read];
      if (read->kind() == Value::Kind::Initializer && is_orphan(read)) saving.add(*read);
      const Node* producer = read->producer();
      if (producer && std::ranges::all_of(producer->outputs(), is_orphan)) pending.push_back(producer);
    }
  }
  saving.bypasses = std::ranges::any_of(reads, [&](const Value* read) {
    return read->producer() && !read->is_stored() && !is_orphan(read) && std::ranges::count(kept, read) == 0;
  });
  return saving;
}

/// A backend may need a rank or a size further on, and analysis of the new nodes must still show it.
bool knows_as_much(const Facts& heir, const Facts& old) {
  const auto keeps = [](const Dim& now, const Dim& before) { return now == before || !before.is_static(); };
  return !old.shape || (heir.shape && std::ranges::equal(*heir.shape, *old.shape, keeps));
}

}  // namespace

Simplifier::Simplifier(Model& model, const FitSetting& setting, const RuleBook& rules, const FitOptions& options,
                       Driver& driver)
    : model_(model), setting_(setting), options_(options), driver_(driver) {
  std::ranges::copy_if(rules, std::back_inserter(rules_), [&](const Rule* rule) {
    const bool tidies = rule->fidelity == Fidelity::Exact && rule->rewrite;
    return (rule->stage == Stage::Simplify || rule->simplifies) && (options.simplify || tidies);
  });
  spare_bytes_ = kSpareBytes + stored_bytes(*model.graph) / kSpareShare;
}

bool Simplifier::run() {
  bool changed = false;
  for (int i = 0; i < kMostSweeps; ++i) {
    const bool swept = sweep(*model_.graph);
    if (!edit_model() && !swept) break;
    changed = true;
    mark_shape_values(*model_.graph);
  }
  return changed;
}

bool Simplifier::edit_model() {
  const std::set<int> none;
  bool changed = false;
  for (const Rule* rule : rules_) {
    if (!rule->edit) continue;
    analyse_again(model_);
    PassContext context{model_, setting_, false, none, rules_, true};
    if (!rule->edit(context)) continue;
    changed = true;
    context.record.rules.assign(std::max<std::size_t>(context.rewritten.size(), 1), rule);
    driver_.record(context.record, {});
  }
  return changed;
}

bool Simplifier::sweep(Graph& graph) {
  bool changed = false;
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (!infer_again(node) && simplify(node)) {
      changed = true;
      continue;
    }
    for (Graph* subgraph : node.subgraphs()) changed = sweep(*subgraph) || changed;
  }
  return changed;
}

const RuleBook& Simplifier::rules_for(const Node& node) {
  const auto [entry, is_new] = rules_by_op_.try_emplace(node.op.id());
  if (is_new) {
    std::ranges::copy_if(rules_, std::back_inserter(entry->second),
                         [&](const Rule* rule) { return applies_to(*rule, node); });
  }
  return entry->second;
}

bool Simplifier::follows_fixed_sizes(const Node& node) const {
  const auto is_precomputed = [&](const Value* input) { return precomputed_.contains(input); };
  return options_.sizes_fixed && (has_trait(node, kMeasures) || std::ranges::any_of(node.inputs(), is_precomputed));
}

bool Simplifier::simplify(Node& node) {
  const bool is_free = options_.simplify || !node.made_by.empty();
  if ((!is_free && !follows_fixed_sizes(node)) || is_unused(node)) return false;
  for (const Rule* rule : rules_for(node)) {
    for (std::size_t variant = 0, variants = 1; variant < variants; ++variant) {
      const Draft drafted = draft(*rule, variant, node, setting_);
      variants = drafted.variants;
      if (!drafted.patch || !drafted.patch->record.assumptions.empty()) continue;
      Patch& patch = *drafted.patch;
      const auto is_constant = [](const Value* result) { return !result || result->facts.constant; };
      if (!is_free && !node.is("If") && !std::ranges::all_of(patch.results(), is_constant)) continue;

      const Saving saved = saved_by_replacing(node, reads_of(patch));
      Bill added;
      added.add(patch.graph);
      // Of a weight's slices, the last to be stored gives back what the others took.
      const std::int64_t growth = std::abs(added.bytes - saved.bytes) > kTrifle ? added.bytes - saved.bytes : 0;
      const bool is_shorter = added.nodes < saved.nodes + (saved.bypasses ? 1 : 0);
      if (!is_shorter || added.work > saved.work + kTrifle || growth > spare_bytes_ || !is_legal(patch, node)) continue;
      if (options_.trace) options_.trace(cat(node.op, " by ", rule->name, ": simpler"));
      spare_bytes_ -= growth;
      apply(node, patch);
      return true;
    }
  }
  return false;
}

/// The patch's own nodes, and those that will read its results.
bool Simplifier::is_legal(Patch& patch, Node& node) {
  for (Node& made : patch.graph.nodes()) {
    if (!refusal(made, setting_, Reach::OwnGraph)) continue;
    if (op_exists(made.op) && op_version(made.op, setting_.opset) == 0 && setting_.target.has_op(made.op))
      wanted_opsets_.insert(op_history(made.op).front().version);
    return false;
  }
  for (std::size_t i = 0; i < patch.results().size(); ++i) {
    Value* result = patch.results()[i];
    if (!result) continue;
    if (!knows_as_much(result->facts, node.output(i)->facts) ||
        !can_stand_for(*result, *node.output(i), setting_.target))
      return false;
  }
  return true;
}

void Simplifier::apply(Node& node, Patch& patch) {
  for (const Value* result : patch.results()) {
    if (result && result->facts.constant) precomputed_.insert(result);
  }
  driver_.record(patch.record, splice(node, patch, Reach::Model));
}

}  // namespace onnxfit
