#include "verify/cut.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <ranges>

#include "analysis/selection.h"
#include "ops/traits.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "verify/inputs.h"

namespace onnxfit::verify {
namespace {

using Objection = std::function<std::optional<std::string>(const Node&)>;
using ValueSet = std::unordered_set<const Value*>;

const LocalFunction* called_function(const Model& model, const Node& node) {
  for (const LocalFunction& function : model.functions) {
    if (Op::named(function.name, function.domain) == node.op) return &function;
  }
  return nullptr;
}

bool calls_random_op(const Model& model, const Node& node) {
  const LocalFunction* called = called_function(model, node);
  return called && std::ranges::any_of(kOpNames, [&](std::string_view op) {
           return has_trait(Op::named(op), kRandom) && called->proto.find(op) != std::string::npos;
         });
}

std::optional<std::string> why_unrepeatable(const Model& model, const Node& node) {
  if (is_random(node) || calls_random_op(model, node)) return "its result is random";
  if (is_broken_masked_where(node)) return "it is given only the selected values, where it needs all";
  return std::nullopt;
}

/// The nodes of the main graph to which, or to a node within which, there is an objection.
std::vector<Hole> holes_by(const Model& model, const Objection& objection) {
  std::vector<Hole> holes;
  for (const Node& node : std::as_const(*model.graph).nodes()) {
    std::optional<std::string> why = objection(node);
    for (const Graph* subgraph : node.subgraphs()) {
      for_each_node(*subgraph, [&](const Node& inner) { why = why ? why : objection(inner); });
    }
    if (why) holes.push_back({&node, *why});
  }
  return holes;
}

/// Leaves out the holes and all that needs them, up to the tensors that `supply` has a value for.
Part part_around(const Model& model, const std::vector<Hole>& holes, std::map<std::string, Facts> fed,
                 const std::function<std::optional<Facts>(const Value&)>& supply) {
  Part part{.model = &model, .fed = std::move(fed)};
  for (const Hole& hole : holes) part.left_out.insert(hole.node);
  ValueSet missing;
  for (const Node& node : std::as_const(*model.graph).nodes()) {
    if (std::ranges::any_of(reads(node), [&](const Value* value) { return missing.contains(value); })) {
      part.left_out.insert(&node);
    }
    if (!part.left_out.contains(&node)) continue;
    for (const Value* output : node.outputs()) {
      if (!output || part.fed.contains(output->name)) continue;
      const bool is_read = std::ranges::any_of(output->uses(), [](const Use& use) { return !use.node->is_sink(); });
      if (const auto facts = is_read ? supply(*output) : std::nullopt) {
        part.fed[output->name] = *facts;
      } else {
        missing.insert(output);
      }
    }
  }
  return part;
}

/// The value of that name in the other model, unless it is plainly something else.
const Value* twin_of(const Value& value, const ValueIndex& others) {
  const auto found = others.find(value.name);
  if (found == others.end()) return nullptr;
  const auto rank = value.facts.rank();
  const auto other_rank = found->second->facts.rank();
  return value.is_graph_output() || !rank || !other_rank || rank == other_rank ? found->second : nullptr;
}

/// How a model takes `value` as an input.
Facts fed_as(const Value& value, const Value& twin) {
  return value.facts.type == DataType::Undefined ? twin.facts : value.facts;
}

bool has_own(const Part& part, const Value* value) {
  return value && !part.left_out.contains(value->producer()) && !part.fed.contains(value->name);
}

/// Compares the last shared tensor on every path, and finds the nodes that lead up to those.
void choose_compared(Cut& cut, const ValueIndex& originals) {
  const Graph& graph = *cut.rewritten.model->graph;
  ValueSet checked;
  ValueSet stranded;
  const auto compare = [&](const Value* value) {
    if (!has_own(cut.rewritten, value) || !has_own(cut.original, twin_of(*value, originals))) return;
    if (cut.rewritten.outputs.insert(value->name).second) cut.compared.push_back(value);
    cut.original.outputs.insert(value->name);
    checked.insert(value);
  };
  std::ranges::for_each(graph.outputs(), compare);
  for (const Node& node : std::views::reverse(graph.nodes())) {
    bool covered = false;
    for (const Value* output : node.outputs()) {
      if (stranded.contains(output) && !node.is("Constant")) compare(output);
      covered = covered || (checked.contains(output) && has_own(cut.rewritten, output));
    }
    if (covered) cut.covered.insert(&node);
    for (const Value* value : reads(node)) (covered ? checked : stranded).insert(value);
  }
}

}  // namespace

std::vector<Hole> unrepeatable_nodes(const Model& model) {
  return holes_by(model, [&](const Node& node) { return why_unrepeatable(model, node); });
}

std::vector<Hole> evident_holes(const Model& model) {
  return holes_by(model, [&](const Node& node) -> std::optional<std::string> {
    if (auto why = why_unrepeatable(model, node)) return why;
    if (node.op.domain().starts_with("com.microsoft") || called_function(model, node)) return std::nullopt;
    if (op_version(node.op, node.opset) == 0) return "ONNX Runtime has no such op";
    return schema_violation(node);
  });
}

Cut cut_around(const Model& original, const std::vector<Hole>& original_holes, const Model& rewritten,
               const std::vector<Hole>& rewritten_holes) {
  Cut cut{.rewritten_leads = rewritten_holes.size() < original_holes.size()};
  const bool swapped = cut.rewritten_leads;
  const ValueIndex originals = index_values(*original.graph);
  const ValueIndex rewrittens = index_values(*rewritten.graph);
  Part& leader = swapped ? cut.rewritten : cut.original;
  Part& follower = swapped ? cut.original : cut.rewritten;

  std::map<std::string, Facts> generated;
  const auto generate = [&](const Value& value) -> std::optional<Facts> {
    const Value* twin = twin_of(value, swapped ? originals : rewrittens);
    const Port port = swapped ? Port{twin, &value} : Port{&value, twin};
    // What follows from sizes alone cannot be made up, since the other model may have worked it out.
    if (!twin || !can_make(port.facts()) || !port.facts().shape || !value.facts.from_data) return std::nullopt;
    cut.generated.push_back(port);
    generated[value.name] = fed_as(*twin, value);
    return fed_as(value, *twin);
  };
  const auto borrow = [&](const Value& value) -> std::optional<Facts> {
    const Value* twin = twin_of(value, swapped ? rewrittens : originals);
    if (!has_own(leader, twin) || !can_make(fed_as(value, *twin))) return std::nullopt;
    cut.lent.insert(value.name);
    leader.outputs.insert(value.name);
    return fed_as(value, *twin);
  };
  leader = part_around(swapped ? rewritten : original, swapped ? rewritten_holes : original_holes, {}, generate);
  follower = part_around(swapped ? original : rewritten, swapped ? original_holes : rewritten_holes, generated, borrow);
  choose_compared(cut, originals);
  return cut;
}

}  // namespace onnxfit::verify
