#include "rewrite/drafting.h"

#include <algorithm>

#include "analysis/analyse.h"
#include "analysis/selection.h"
#include "opset/respell.h"
#include "opset/schema.h"

namespace onnxfit {
namespace {

/// Whether the copy is now a valid node of the rule's opset. Our own nodes may have types that their op lacks.
bool make_canonical(Node& copy, const Node& node, const Rule& rule) {
  if (!copy.op.domain().empty()) return true;
  if (form_violation(copy) || respell(copy, rule.opset > 0 ? rule.opset : newest_opset())) return false;
  return !node.made_by.empty() || !schema_violation(copy);
}

Vals in_float32(const Rule& rule, Builder& b, Node& copy, const Node& node) {
  for (std::size_t i = 0; i < copy.inputs().size(); ++i) {
    if (copy.input(i)) copy.set_input(i, b.widen(b.val(copy.input(i))).value());
  }
  infer(copy);
  Vals results = rule.rewrite(b, Match(b, copy, node)).values;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value* output = node.output(i);
    if (results[i] && output && is_half(output->facts.type)) results[i] = b.cast(results[i], output->facts.type);
  }
  return results;
}

Vals call(const Rule& rule, Builder& b, Graph& patch, const Node& node) {
  if (const auto part = unknown_part(node, rule.inputs, rule.attributes)) {
    // PyTorch's fallback is many ops under one name, and a rule for another of them has nothing to say.
    if (!aten_operator(node).empty()) return {};
    decline(cat("it does not know the node's ", *part));
  }
  if (rule.stage != Stage::Lower) return rule.rewrite(b, Match(b, node)).values;
  Node& copy = copy_into(patch, node);  // Nothing reads it, so it goes with the patch's other leftovers.
  if (!make_canonical(copy, node, rule) && !rule.any_form) return {};
  const bool halves = std::ranges::any_of(copy.inputs(), [](const Value* x) { return x && is_half(x->facts.type); });
  return rule.in_float32 && halves ? in_float32(rule, b, copy, node) : rule.rewrite(b, Match(b, copy, node)).values;
}

bool may_be_same(const Facts& a, const Facts& b) {
  if (a.type != b.type && a.type != DataType::Undefined && b.type != DataType::Undefined) return false;
  const auto may_equal = [](const Dim& x, const Dim& y) { return x == y || !x.is_static() || !y.is_static(); };
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, may_equal);
}

/// The values that take the place of the node's outputs.
std::vector<Value*> stand_ins(const Rule& rule, Builder& b, const Graph& patch, const Node& node, Vals results) {
  results.resize(node.outputs().size());
  std::vector<Value*> values;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value* output = node.output(i);
    Val result = output && !output->uses().empty() ? results[i] : Val();
    if (output && !output->uses().empty()) {
      if (!result) decline(cat("it cannot compute output ", i));
      // What analysis makes of an invalid node is not its intent.
      if (rule.fidelity != Fidelity::Repair && !may_be_same(result.facts(), output->facts)) {
        decline(cat("it would give ", result.facts(), " for ", output->facts));
      }
      // A node of ours that computes a constant stands in for one that the target cannot hold.
      const bool undoes = !node.made_by.empty() && output->facts.constant && result.is_constant();
      if (undoes && result.value()->is_stored() && !b.stores(result.type())) does_not_apply();
      // A graph's output keeps its name, so it needs a node of its own.
      const bool fresh = &result.value()->graph() == &patch && result.value()->producer();
      if (output->is_graph_output() && (!fresh || std::ranges::count(values, result.value()) > 0)) {
        if (node.is("Identity") && result.value() == node.input(0)) does_not_apply();  // That would be the same node.
        result = b.unfolded("Identity", {result});
      }
    }
    values.push_back(result.value());
  }
  return values;
}

/// Tells the patch's values which of them will feed a shape, and which will be outputs of the graph.
void pass_on_roles(Patch& patch, const Node& node) {
  std::vector<Value*> own;
  std::vector<Value*> graph_outputs;
  for (std::size_t i = 0; i < patch.results().size(); ++i) {
    Value* result = patch.results()[i];
    if (!result || &result->graph() != &patch.graph) continue;
    result->feeds_shape = result->feeds_shape || node.output(i)->feeds_shape;
    own.push_back(result);
    if (node.output(i)->is_graph_output()) graph_outputs.push_back(result);
  }
  patch.graph.sink().set_inputs(own);
  mark_shape_values(patch.graph);
  patch.graph.sink().set_inputs(graph_outputs);
}

}  // namespace

Draft draft(const Rule& rule, std::size_t variant, const Node& node, const FitSetting& setting) {
  auto patch = std::make_unique<Patch>();
  Builder b(*patch, setting, rule, node, variant);
  try {
    Vals results = call(rule, b, patch->graph, node);
    if (results.empty()) return {.variants = b.variants_};
    if (std::ranges::any_of(b.covered_, &Node::opaque))
      decline("one of its nodes has an attribute or an input that it does not know");
    if (rule.fidelity == Fidelity::Approximate) {
      if (setting.exact) decline("--exact rules out an approximation");
      b.warn("approximation", cat(rule.name, ": ", rule.summary));
    }
    patch->set_results(stand_ins(rule, b, patch->graph, node, std::move(results)));
  } catch (Declined& declined) {
    return {.reason = std::move(declined.reason), .variants = b.variants_};
  }
  erase_unused(*patch);
  pass_on_roles(*patch, node);
  patch->record.rules.push_back(&rule);
  return {std::move(patch), std::move(b.excuse_), b.variants_, std::move(b.covered_)};
}

}  // namespace onnxfit
