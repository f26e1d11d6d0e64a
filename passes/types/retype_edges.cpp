// Inputs and outputs whose types the target can hold, but not get from or to.
#include <algorithm>
#include <unordered_set>

#include "passes/types/regions.h"
#include "rewrite/carriers.h"

namespace onnxfit {

extern const Rule kRetypeBoolInput;
extern const Rule kRetypeOutput;

namespace {

/// Whether a flawed node reads this bool, or another that is computed from it.
bool leads_to_flaw(const Value& input, const std::set<int>& flawed) {
  std::vector<const Value*> pending = {&input};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Use& use : value->uses()) {
      if (use.node->is_sink()) continue;
      if (flawed.contains(use.node->origin) && use.node->subgraphs().empty()) return true;
      for (const Value* next : use.node->outputs()) {
        if (next && next->facts.type == DataType::Bool && seen.insert(next).second) pending.push_back(next);
      }
    }
  }
  return false;
}

bool retype_bool_input(PassContext& context) {
  if (!context.retype) return false;
  Interposer interpose(context, kRetypeBoolInput);
  for (Value* input : fed_inputs(*context.model.graph)) {
    if (input->facts.type != DataType::Bool || input->facts.container != Container::Tensor) continue;
    if (input->is_graph_output() || !leads_to_flaw(*input, context.flawed)) continue;
    for (const Use& use : input->uses()) context.rewritten.push_back(use.node->origin);
    redeclare(context, *input, DataType::Int32);
    interpose(*input, input->uses(), [](Builder& b, Val x) { return b.cast(x, DataType::Bool); });
  }
  return !context.rewritten.empty();
}

/// The same numbers as `output`, without the Cast that computes it. Empty if there are none.
Val before_cast(Builder& b, Val output) {
  const Node* cast = output.produced_by("Cast");
  if (!cast) return {};
  const Val x = b.val(cast->input(0));
  if (fits(x, output.type())) return b.unfolded("Identity", {x});
  return is_float(x.type()) && is_integer(output.type()) ? b.unfolded("Identity", {truncate(b, x)}) : Val();
}

bool retype_output(PassContext& context) {
  context.wants_second_turn = context.retype;
  if (!context.lowered) return false;
  const std::set<const Value*> refused = refused_edges(context);
  Graph& graph = *context.model.graph;
  for (std::size_t i = 0; i < graph.outputs().size(); ++i) {
    Value* output = graph.outputs()[i];
    const Node* node = output ? output->producer() : nullptr;
    if (!node || !is_plain(output->facts.type) || output->facts.container != Container::Tensor) continue;
    const bool bad_cast =
        node->is("Cast") && is_plain(node->input(0)->facts.type) && is_refused(*node, context.setting.target);
    const bool bad_type = refused.contains(output) && is_integer(output->facts.type) &&
                          (!context.setting.exact || output->facts.range.within(integer_range(DataType::Float)));
    if (!bad_cast && !bad_type) continue;
    Interposer interpose(context, kRetypeOutput);
    Value& result = interpose(*output, uses_as_output(*output), [&](Builder& b, Val y) {
      if (const Val x = bad_cast ? before_cast(b, y) : Val()) return x;
      if (!bad_type) return y;
      if (!fits(y, DataType::Float)) assume_fit(b, DataType::Float);
      return b.unfolded("Cast", {y}, {{"to", DataType::Float}});
    });
    if (&result == output) continue;
    context.rewritten.push_back(node->origin);
    redeclare(context, result, result.facts.type);
    erase_orphans({output}, graph, Reach::Model);
  }
  return !context.rewritten.empty();
}

}  // namespace

extern const Rule kRetypeBoolInput = {
    .name = "retype-bool-input",
    .ops = "*",
    .stage = Stage::Model,
    .summary = "Declares a bool input as int32, where the target cannot use it as it is. Needs `--allow-retype`.",
    .details = R"(
    Where(mask: bool, x, y)  ->  Where(Cast<bool>(mask: int32), x, y)

The caller then feeds 0 and 1, and other rules compute with those.
)",
    .edit = retype_bool_input,
};

extern const Rule kRetypeOutput = {
    .name = "retype-output",
    .ops = "*",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Model,
    .summary = "Returns the same numbers in a type that the target can produce. Needs `--allow-retype`.",
    .details = R"(
    y = Cast<double>(x: float)  ->  y = x
    y: int64                    ->  Cast<float>(y)

The first is for a Cast that no rule can replace, and the second for a backend that returns no integers. It assumes that
those lie within 2^24 of zero, unless that is known.
)",
    .edit = retype_output,
};

}  // namespace onnxfit
