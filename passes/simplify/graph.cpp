// Simplifications that take a walk over the whole graph.
#include "rewrite/pass.h"
#include "rewrite/tidy.h"

namespace onnxfit {
namespace {

bool merge_duplicates(PassContext& context) {
  context.rewritten = share_duplicates(*context.model.graph, context.setting.target, Sharing::All);
  return !context.rewritten.empty();
}

/// An Identity that only gives an output its name can leave that to the node before it.
void drop_renaming(Value& output, PassContext& context) {
  const Node* identity = output.producer();
  Value* source = identity && identity->is("Identity") ? identity->input(0) : nullptr;
  if (!source || !source->producer() || source->is_stored() || source->is_graph_output()) return;
  if (&source->graph() != &output.graph() || !can_stand_for(*source, output, context.setting.target)) return;
  source->name = output.name;
  source->declared = output.declared;
  replace_uses(output, *source);
}

/// Returns whether anything went.
bool drop_unused_in(Graph& graph, PassContext& context) {
  bool changed = false;
  for (Value* output : std::vector(graph.outputs())) {
    if (output && &output->graph() == &graph) drop_renaming(*output, context);
  }
  for (const Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) changed = drop_unused_in(*subgraph, context) || changed;
  }
  std::vector<Value*> values = graph.initializers();
  const std::size_t before = values.size() + graph.nodes().size();
  for (const Node& node : graph.nodes()) values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  std::ranges::copy(erase_orphans(std::move(values), graph, Reach::OwnGraph), std::back_inserter(context.rewritten));
  return changed || graph.initializers().size() + graph.nodes().size() < before;
}

bool drop_unused(PassContext& context) { return drop_unused_in(*context.model.graph, context); }

}  // namespace

extern const Rule kMergeDuplicates = {
    .name = "merge-duplicates",
    .stage = Stage::Simplify,
    .summary = "Computes once what several nodes compute.",
    .details = R"(
    Shape(x), Shape(Relu(x))  ->  Shape(x)
Nodes are the same if their ops, attributes and inputs are, or if they give the same sizes. Each QuantizeLinear and
DequantizeLinear stays, and so does each random or unknown op.
)",
    .edit = merge_duplicates,
};

extern const Rule kDropUnused = {
    .name = "drop-unused",
    .stage = Stage::Simplify,
    .summary = "Drops the nodes and initializers that lead to no output, and an Identity that only names one.",
    .details = R"(
The inputs stay, also those that nothing reads.
)",
    .edit = drop_unused,
};

}  // namespace onnxfit
