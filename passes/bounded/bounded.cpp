// The rule: where it starts, what becomes of the outputs, and putting its nodes into the graph.
#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/padding.h"
#include "graph/queries.h"
#include "passes/bounded/walk.h"
#include "support/wording.h"

namespace onnxfit {

extern const Rule kBounded;

namespace bounded {
namespace {

/// The sources that are stuck, and those from which a stuck node or a padded output has its sizes.
std::set<const Node*> find_starts(const Graph& graph, const Bounding& bounding) {
  std::set<const Node*> starts;
  std::vector<const Value*> pending;
  if (bounding.pad_outputs) pending.assign(graph.outputs().begin(), graph.outputs().end());
  const auto enter = [&](const Node& node) {
    if (is_source(node) && std::ranges::any_of(node.inputs(), [](const Value* x) { return x && x->facts.from_data; }))
      starts.insert(&node);
    std::ranges::copy(node.inputs(), std::back_inserter(pending));
    for (const Graph* subgraph : node.subgraphs()) std::ranges::copy(subgraph->outputs(), std::back_inserter(pending));
  };
  for_each_node(graph, [&](const Node& node) {
    if (bounding.stuck.contains(node.origin)) enter(node);
  });
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || !value->producer()) continue;
    const bool leads_on = value->facts.sized_by_data || (value->feeds_shape && value->facts.from_data);
    if (leads_on && seen.insert(value->producer()).second) enter(*value->producer());
  }
  return starts;
}

/// Puts each node after those that it reads, and otherwise keeps the order.
void sort_nodes(Graph& graph) {
  std::vector<Node*> order;
  std::unordered_set<const Node*> entered;
  std::vector<std::pair<Node*, bool>> pending;  // With whether what it reads is in place.
  for (Node& node : std::views::reverse(graph.nodes())) pending.emplace_back(&node, false);
  while (!pending.empty()) {
    const auto [node, ready] = pending.back();
    pending.pop_back();
    if (ready) order.push_back(node);
    if (ready || !entered.insert(node).second) continue;
    pending.emplace_back(node, true);
    const std::vector<const Value*> inputs = reads(*node);
    for (const Value* input : std::views::reverse(inputs)) {
      if (input->producer()) pending.emplace_back(input->producer(), false);
    }
  }
  graph.reorder(order);
}

/// One go at a model. Nothing changes before `commit`.
class Plan {
 public:
  Plan(PassContext& context, std::set<const Node*> starts)
      : context_(context),
        graph_(*context.model.graph),
        pad_(patch_, context, kBounded),
        walk_(patch_, pad_, std::move(starts)) {}

  void make() {
    for (const Node& node : graph_.nodes()) {
      if (!walk_.visit(node)) continue;
      pad_.stand_for(node);
      origins_.push_back(node.origin);
      for (const Graph* subgraph : node.subgraphs())
        for_each_node(*subgraph, [&](const Node& inner) { origins_.push_back(inner.origin); });
      for (Value* output : node.outputs()) {
        if (output) replace(*output);
      }
    }
    std::unordered_set<const Value*> seen;
    for (Value* output : graph_.outputs()) {
      if (walk_.find(output).is_bounded() && seen.insert(output).second) pad_output(*output);
    }
  }

  void commit() {
    std::vector<Value*> added;
    added.reserve(replacements_.size() + counts_.size());
    for (const auto& [old, value] : replacements_) added.push_back(value);
    for (const Count& count : counts_) added.push_back(count.value);
    patch_.set_results(added);
    erase_unused(patch_);
    patch_.set_results({});
    for (const auto& [old, value] : replacements_) {
      if (&value->graph() != &patch_.graph || !value->producer() || !value->name.empty()) continue;
      value->name = std::exchange(old->name, "");
      if (!value->declared) value->declared = old->declared;
    }
    graph_.splice(graph_.sink(), patch_.graph);
    // Backwards, since what stands for a value may be an earlier one that is replaced too.
    for (const auto& [old, value] : std::views::reverse(replacements_)) replace_uses(*old, *value);
    for (const Count& count : counts_) add_output(count);

    added.insert(added.end(), replaced_.begin(), replaced_.end());
    context_.rewritten = erase_orphans(added, graph_, Reach::Model);
    context_.rewritten.insert(context_.rewritten.end(), origins_.begin(), origins_.end());
    sort_nodes(graph_);
    context_.record.absorb(patch_.record);
    context_.interface_changes = changes_;
    for (const PaddedAxis& axis : axes_) note_padded_axis(context_.model, axis);
  }

 private:
  /// A new output.
  struct Count {
    Dim number;
    std::string name;
    Value* value;
    std::vector<std::string> of;
  };

  void replace(Value& old) {
    replaced_.push_back(&old);
    const Padded x = walk_.find(&old);
    if (x.is_bounded()) return;
    const Val value = pad_.numbered(x).data;
    const bool is_fresh = has_own_node(value);
    replacements_.emplace_back(&old, (is_fresh || !old.is_graph_output() ? value : copy_of(value)).value());
  }

  // An output keeps its name, so it needs a node of its own.
  bool has_own_node(Val x) {
    return &x.value()->graph() == &patch_.graph && x.value()->producer() && taken_.insert(x.value()).second;
  }
  Val copy_of(Val x) { return pad_.builder().unfolded("Identity", {x}); }

  void pad_output(Value& output) {
    if (!context_.bounding->pad_outputs)
      decline(cat("output ", quote(output.name), " has such a size, and `--pad-outputs` is not given"));
    pad_.stand_for(*output.producer());
    Padded x = pad_.numbered(walk_.find(&output));
    for (const std::int64_t axis : x.bounded_axes()) {
      x = pad_.cut(x, static_cast<int>(axis));
      Count& count = count_of(*x.at(axis), output.name);
      if (std::ranges::count(count.of, quote(output.name)) == 0) count.of.push_back(quote(output.name));
      axes_.push_back({output.name, static_cast<int>(axis), count.name});
    }
    Val value = fill(pad_.builder(), x, 0);
    if (!has_own_node(value)) value = copy_of(value);
    redeclare_padded(output, value, x);
    replacements_.emplace_back(&output, value.value());
  }

  void redeclare_padded(const Value& old, Val value, const Padded& x) {
    Declaration declaration{
        .type = value.type(), .shape = value.shape(), .extra = old.declared ? old.declared->extra : ""};
    for (int axis = 0; axis < value.rank(); ++axis) {
      Dim& size = (*declaration.shape)[axis];
      const bool has_name = old.declared && old.declared->shape && std::ssize(*old.declared->shape) == value.rank();
      if (!size.is_static() && !x.at(axis) && has_name) size = (*old.declared->shape)[axis];
    }
    value.value()->declared = std::make_shared<const Declaration>(std::move(declaration));
    changes_.push_back(
        {"output-padded",
         cat("Output ", quote(old.name), " is padded to ", value.facts(), ": real rows first, and zeros after."),
         old.name});
  }

  Count& count_of(const Rows& rows, const std::string& output) {
    const auto known = std::ranges::find(counts_, rows.number, &Count::number);
    if (known != counts_.end()) return *known;
    std::unordered_set<std::string> names;
    for (const auto& [name, value] : index_values(graph_)) names.insert(name);
    for (const Count& count : counts_) names.insert(count.name);
    std::string name = output + "_count";
    for (int i = 2; names.contains(name); ++i) name = cat(output, "_count", i);
    Builder& b = pad_.builder();
    const Val value = b.unfolded("Cast", {b.list({rows.count})}, {{"to", DataType::Int32}});
    return counts_.emplace_back(rows.number, name, value.value());
  }

  void add_output(const Count& count) {
    count.value->name = count.name;
    count.value->declared = std::make_shared<const Declaration>(Container::Tensor, DataType::Int32, Shape{1});
    graph_.sink().set_input(graph_.outputs().size(), count.value);
    changes_.push_back(
        {"output-added",
         cat("A new output, ", quote(count.name), " (int32[1]), counts the real rows of ", first_few(count.of), "."),
         count.name});
  }

  PassContext& context_;
  Graph& graph_;
  Patch patch_;
  Padder pad_;
  Walk walk_;
  std::vector<int> origins_;
  std::vector<Value*> replaced_;                         // The outputs of all nodes that go,
  std::vector<std::pair<Value*, Value*>> replacements_;  // and what the other nodes read in place of some.
  std::unordered_set<const Value*> taken_;
  std::vector<Count> counts_;
  std::vector<PaddedAxis> axes_;
  std::vector<Note> changes_;
};

bool hold_at_bounds(PassContext& context) {
  if (!context.bounding) return false;
  std::set<const Node*> starts = find_starts(*context.model.graph, *context.bounding);
  if (starts.empty()) return false;
  Plan plan(context, std::move(starts));
  try {
    plan.make();
  } catch (const Declined& declined) {
    // What the other rules repair may tell the ranks and types that were missing.
    context.wants_second_turn = true;
    if (!context.lowered)
      context.bounding->failure = cat("rule ", kBounded.name, " declines, because ", declined.reason);
    return false;
  }
  plan.commit();
  context.bounding->applied = true;
  return true;
}

}  // namespace
}  // namespace bounded

extern const Rule kBounded = {
    .name = "bounded",
    .ops = "NonZero Compress Unique NonMaxSuppression",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Model,
    .summary = "Holds tensors whose sizes depend on the data at their upper bounds, and tracks which rows are real.",
    .details = R"(
    ReduceMax(x[mask])       ->  ReduceMax(Where(mask, x, -inf))
    Shape(x[mask])           ->  ReduceSum(mask)
    NonMaxSuppression[:300]  ->  a Loop that keeps the best box and strikes out those that overlap it, up to 300 times

It runs only where no other rule removes such a size, and changes all that follows from it or nothing. An output whose
own size depends on the data needs `--pad-outputs`. It assumes nothing, unless `--max-rows` sets a bound, or
NonMaxSuppression could return more than 1,000 boxes for a class. [Detectors](detectors.md) has the ops that it carries.
)",
    .edit = bounded::hold_at_bounds,
};

}  // namespace onnxfit
