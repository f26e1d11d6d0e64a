#include "passes/quantization/levels.h"

#include <algorithm>

#include "analysis/analyse.h"
#include "rewrite/drafting.h"
#include "rewrite/search.h"

namespace onnxfit {
namespace {

bool is_single(Val parameter) { return parameter.rank() == 0 || (parameter.rank() == 1 && parameter.dim(0) == 1); }

void sweep_forwards(Graph& graph, const std::function<bool(Node&)>& visit, bool& changed) {
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (changed) infer(node);
    const std::vector<Graph*> subgraphs = node.subgraphs();
    for (Graph* subgraph : subgraphs) sweep_forwards(*subgraph, visit, changed);
    if (subgraphs.empty() && !node.opaque && visit(node)) changed = true;
  }
}

}  // namespace

Val dequantize(Builder& b, Val levels, Val scale, Val zero, std::int64_t axis) {
  if (!zero) zero = b.scalar(0, levels.type());
  if (is_single(scale) && is_single(zero))
    return b.unfolded("DequantizeLinear", {levels, b.reshape(scale, {}), b.reshape(zero, {})});
  if (scale.rank() > 1 || zero.rank() > 1) decline("its scales vary along several axes");
  const auto list = [&](Val parameter) {
    return is_single(parameter) ? b.expand(parameter, {b.dim(levels, axis)}) : parameter;
  };
  return b.unfolded("DequantizeLinear", {levels, list(scale), list(zero)}, {{"axis", levels.axis(axis)}});
}

Val quantize(Builder& b, Val x, Val scale, Val zero, DataType type) {
  return b.unfolded("QuantizeLinear", {x, b.reshape(scale, {}), zero ? b.reshape(zero, {}) : b.scalar(0, type)});
}

void assume_unrounded(Builder& b) {
  b.assume("unrounded", "the model does not rely on its activations being rounded to their quantized levels");
}

bool takes_parameters(const PassContext& context, const Rule& rule, const TensorPtr& scale, const TensorPtr& zero) {
  Patch patch;
  const Node nameless;
  Builder b(patch, context.setting, rule, nameless, 0);
  const bool single = scale->size() == 1;
  const Val step = b.constant(single ? scale->reshaped({}) : scale);
  const Val offset = b.constant(single && zero->size() == 1 ? zero->reshaped({}) : zero);
  const Attributes axis = single ? Attributes{} : Attributes{{"axis", 0}};
  try {
    const Val levels = b.unfolded("QuantizeLinear", {step, step, offset}, axis);
    const Val reals = b.unfolded("DequantizeLinear", {levels, step, offset}, axis);
    return b.accepts(levels) && b.accepts(reals);
  } catch (const Declined&) {
    return false;
  }
}

bool is_refused(const PassContext& context, Node& node) {
  return refusal(node, context.setting, Reach::Model).has_value();
}

bool sweep_forwards(Graph& graph, const std::function<bool(Node&)>& visit) {
  bool changed = false;
  sweep_forwards(graph, visit, changed);
  return changed;
}

bool rewrite_in_place(PassContext& context, const Rule& rule, Node& node) {
  if (is_unused(node)) return false;
  const std::unique_ptr<Patch> patch = draft(rule, 0, node, context.setting).patch;
  if (!patch) return false;
  patch->record.rules.clear();  // The rule counts once for the whole model.
  context.record.absorb(patch->record);
  context.rewritten.push_back(node.origin);
  std::ranges::copy(splice(node, *patch, Reach::Model), std::back_inserter(context.rewritten));
  return true;
}

}  // namespace onnxfit
