#include "split/restrictions.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "analysis/selection.h"
#include "graph/queries.h"
#include "ops/traits.h"
#include "opset/schema.h"
#include "target/habits.h"

namespace onnxfit {
namespace {

struct Passage {
  bool in = true;
  bool out = true;
};

/// Asks the checker about a model that only hands on a tensor of this kind.
Passage passage_for(DataType type, int rank, bool is_static, const Target& target) {
  const Facts facts{.type = type, .shape = Shape(rank, is_static ? Dim(2) : Dim::named("n"))};
  Model probe;
  Value& input = probe.graph->add_input("in");
  Node& node = probe.graph->add_node("Identity", 1);
  node.set_inputs({&input});
  Value& output = node.add_output("out");
  input.facts = output.facts = facts;
  probe.graph->sink().set_inputs({&output});
  Passage passage;
  for (const Finding& finding : review_frame(probe, target)) {
    if (!finding.warning && finding.value) (finding.value == &input ? passage.in : passage.out) = false;
  }
  return passage;
}

bool is_invalid(const Node& node) {
  return !op_exists(node.op) || schema_violation(node) || is_broken_masked_where(node);
}

bool is_vague(const Value* value) { return value && (value->facts.type == DataType::Undefined || !value->facts.shape); }

bool makes_size_from_data(const Value* value) { return value && value->feeds_shape && value->facts.from_data; }

}  // namespace

Restrictions::Restrictions(const Model& model, const Fitted& fitted, const Target& target)
    : builds_sizes_(habits_of(target).sizes_at_build), by_name_(index_values(*model.graph)) {
  for (const Node& node : std::as_const(*model.graph).nodes()) {
    by_origin_[node.origin] = &node;
    for (const Graph* subgraph : node.subgraphs()) {
      for_each_node(*subgraph, [&](const Node& inner) { by_origin_[inner.origin] = &node; });
    }
    if (!op_exists(node.op) && !fitted.traces.contains(node.origin)) plugins_.insert(&node);
  }
  bar_by_facts(*model.graph, target);
  keep_repairs_whole(*model.graph, fitted);
  // What is refused only for want of a type or a rank may be fine in a part, whose inputs have both.
  learn(fitted, [](const Finding& finding) {
    return finding.undecided && finding.node && std::ranges::any_of(finding.node->inputs(), is_vague);
  });
}

/// A valid model gives the type and the rank of each input and output.
void Restrictions::bar_by_facts(const Graph& graph, const Target& target) {
  std::map<std::tuple<DataType, int, bool>, Passage> passages;
  for (const Node& node : graph.nodes()) {
    for (const Value* value : node.outputs()) {
      if (!value) continue;
      const Facts& facts = value->facts;
      Passage passage{false, false};
      if (facts.container == Container::Tensor && facts.type != DataType::Undefined && facts.shape) {
        const std::tuple kind(facts.type, *facts.rank(), facts.dims().has_value());
        if (!passages.contains(kind)) passages[kind] = passage_for(facts.type, *facts.rank(), get<2>(kind), target);
        passage = passages[kind];
      }
      if (!passage.in) barred_inputs_.insert(value);
      // The model's own outputs are declared, and may be retyped, so only an attempt tells of those.
      if (!passage.out && !value->is_graph_output()) barred_outputs_.insert(value);
      if (facts.type == DataType::Bool || target.support(facts.type) != TypeSupport::Native) awkward_.insert(value);
    }
  }
}

/// An invalid node is repaired together with the nodes before it that spell the exporter's pattern, whose values go.
void Restrictions::keep_repairs_whole(const Graph& graph, const Fitted& fitted) {
  const ValueIndex kept = index_values(*fitted.model.graph);
  std::unordered_set<const Node*> patterns;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    const bool in_pattern = patterns.contains(&node) || (fitted.traces.contains(node.origin) && is_invalid(node));
    for (const Value* value : node.inputs()) {
      if (!value || !value->producer() || kept.contains(value->name)) continue;
      awkward_.insert(value);
      if (!in_pattern) continue;
      barred_inputs_.insert(value);
      barred_outputs_.insert(value);
      patterns.insert(value->producer());
    }
  }
}

bool Restrictions::learn(const Fitted& fitted, bool (*is_excused)(const Finding&)) {
  const auto known = [&] { return refused_.size() + barred_inputs_.size() + barred_outputs_.size(); };
  const std::size_t known_before = known();
  const auto take = [&](const Finding& finding) { finding.node ? refuse(*finding.node) : learn_of(*finding.value); };
  // Where a size is computed from the data, all that leads to it is refused, back to the model's inputs. Without the
  // node that reads the size, that may well be fine.
  std::vector<const Finding*> deferred;
  ValueSet sources;
  for (const Obstacle& obstacle : fitted.obstacles) {
    const Finding& finding = obstacle.finding;
    if ((!finding.node && !finding.value) || (is_excused && is_excused(finding))) continue;
    const Value* subject = finding.node ? finding.node->output() : finding.value;
    if (builds_sizes_ && makes_size_from_data(subject)) {
      deferred.push_back(&finding);
      sources.insert(subject);
    } else {
      take(finding);
    }
  }
  if (!refuse_readers_of_sizes(*fitted.model.graph, std::move(sources))) {
    for (const Finding* finding : deferred) take(*finding);
  }
  return known() > known_before;
}

void Restrictions::refuse(const Node& node) {
  if (const auto found = by_origin_.find(node.origin); found != by_origin_.end()) refused_.insert(found->second);
}

void Restrictions::learn_of(const Value& value) {
  const auto own = by_name_.find(value.name);
  if (own != by_name_.end() && value.kind() == Value::Kind::Input) barred_inputs_.insert(own->second);
  if (own != by_name_.end() && value.is_graph_output()) barred_outputs_.insert(own->second);
  if (value.kind() != Value::Kind::Initializer) return;
  for (const Use& use : value.uses()) refuse(*use.node);
}

/// Returns whether that is news.
bool Restrictions::refuse_readers_of_sizes(const Graph& graph, ValueSet sources) {
  if (sources.empty()) return false;
  const std::size_t before = refused_.size();
  const auto is_source = [&](const Value* value) { return sources.contains(value); };
  for_each_node(graph, [&](const Node& node) {
    if (std::ranges::any_of(size_operands(node), is_source)) refuse(node);
    if (node.is("Shape Size") || std::ranges::none_of(node.inputs(), is_source)) return;
    for (const Value* output : node.outputs()) {
      if (output && output->feeds_shape) sources.insert(output);
    }
  });
  return refused_.size() > before;
}

}  // namespace onnxfit
