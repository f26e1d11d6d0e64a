#include "opset/functions.h"

#include <algorithm>

#include "opset/schema.h"
#include "rewrite/pass.h"

namespace onnxfit {
namespace {

// Functions that each call the next twice would otherwise expand without practical end.
constexpr std::int64_t kMostInlinedNodes = 2'000'000;

class Inliner {
 public:
  explicit Inliner(PassContext& context) : context_(context) {}

  /// Returns whether no call is left.
  bool inline_calls(Graph& graph) {
    bool all = true;
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
      Node& node = *next++;
      if (!find_function(context_.model, node)) {
        for (Graph* subgraph : node.subgraphs()) all = inline_calls(*subgraph) && all;
      } else if (const std::optional<std::ptrdiff_t> added = replace(node)) {
        next = std::prev(next, *added);  // They may be calls in turn.
      } else {
        all = false;
      }
    }
    return all;
  }

 private:
  /// Returns the number of nodes that took the call's place.
  std::optional<std::ptrdiff_t> replace(Node& call) {
    const FunctionBody body = budget_ > 0 ? local_function_body(context_.model, call) : FunctionBody{};
    if (!body.graph) return std::nullopt;
    const std::vector<Value*> results = body.graph->outputs();
    Patch patch;
    patch.graph.splice(patch.graph.sink(), *body.graph);
    patch.set_results(results);
    for (std::size_t i = 0; i < body.graph->inputs.size(); ++i) {
      if (call.input(i)) replace_uses(*body.graph->inputs[i], *call.input(i));
    }
    // Each output keeps its name, so it needs a node of its own.
    std::vector<Value*> outputs = patch.results();
    for (auto output = outputs.begin(); output != outputs.end(); ++output) {
      const bool fresh = !*output || ((*output)->producer() && &(*output)->graph() == &patch.graph);
      if (fresh && (!*output || std::find(outputs.begin(), output, *output) == output)) continue;
      Node& identity = patch.graph.add_node("Identity", context_.setting.opset);
      identity.set_inputs({*output});
      *output = &identity.add_output();
    }
    patch.set_results(outputs);
    erase_unused(patch);
    for_each_node(patch.graph, [&](Node& node) { adopt(node, call); });

    const std::ptrdiff_t added = std::ssize(patch.graph.nodes());
    --budget_;
    context_.rewritten.push_back(call.origin);
    splice(call, patch, Reach::OwnGraph);
    return added;
  }

  void adopt(Node& node, const Node& call) {
    node.name = label(call);
    node.origin = call.origin;
    node.made_by = "inline-functions";
    node.opaque = is_opaque(node);
    if (node.is("Reshape")) node.trust = Trust::Nothing;
    --budget_;
    std::vector<OpsetImport>& imports = context_.model.imports;
    if (!node.op.domain().empty() && std::ranges::count(imports, node.op.domain(), &OpsetImport::domain) == 0) {
      imports.push_back({std::string(node.op.domain()), node.opset});
    }
  }

  PassContext& context_;
  std::int64_t budget_ = kMostInlinedNodes;
};

bool inline_functions(PassContext& context) {
  if (context.model.functions.empty()) return false;
  if (Inliner(context).inline_calls(*context.model.graph)) context.model.functions.clear();
  return true;
}

Replacement standard_body(Builder& b, const Match& node) {
  const FunctionBody body = standard_function_body(node.node());
  if (!body.graph) decline(body.reason);
  return b.inline_graph(*body.graph, node.inputs());
}

}  // namespace

extern const Rule kInlineFunctions = {
    .name = "inline-functions",
    .stage = Stage::Model,
    .summary = "Replaces each call of the model's own functions by the function's body.",
    .details = R"(
It applies to every model that is rewritten at all, because the nodes in a body must fit the target and the opset too.
It stops at two million nodes.
)",
    .edit = inline_functions,
};

extern const Rule kStandardBody = {
    .name = "standard-body",
    .ops = "BlackmanWindow HammingWindow HannWindow",
    .fidelity = Fidelity::Rounding,
    .summary = "Replaces an op by the simpler ones through which the ONNX standard defines it.",
    .details = R"(
This is only for the ops whose definition is numerically sound, and as good as a rule of their own would be.
)",
    .rewrite = standard_body,
};

}  // namespace onnxfit
