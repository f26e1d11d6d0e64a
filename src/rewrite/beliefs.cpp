#include "rewrite/beliefs.h"

#include <algorithm>
#include <map>
#include <set>

#include "ops/traits.h"
#include "rewrite/patch.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

Note equal_sizes(const std::string& name) {
  return {"equal-sizes", cat("the sizes of the inputs that are named ", quote(name), " are equal"), name};
}

Note declared(std::string_view what, const Node& node) {
  return {cat("declared-", what),
          cat("the results of ", node.op.qualified(), " have the ", what, " that the file declares")};
}

bool has_declared_shape(const Value* value) {
  return value && value->declared && value->declared->shape && !value->declared->trusted;
}

bool rests_on_declarations(const Node& node) {
  return std::ranges::any_of(node.outputs(), has_declared_shape) && !is_inferred(node);
}

bool may_copy_a_size(const Node& node) {
  const auto* allows_zero = node.get<std::int64_t>("allowzero");
  return node.is("Reshape") && node.input(1) && !node.input(1)->is_stored() && (!allows_zero || *allows_zero == 0);
}

/// Visits the inputs' sizes that have a name of their own.
void for_each_named_size(const Model& model, const std::function<void(Dim& size, const std::string& place)>& visit) {
  for (Value* input : fed_inputs(*model.graph)) {
    for (int axis = 0; axis < input->facts.rank().value_or(0); ++axis) {
      Dim size = (*input->facts.shape)[axis];
      const Dim before = size;
      if (!size.name().empty() && !is_placeholder(size.name())) visit(size, cat(input->name, ":", axis));
      if (size == before) continue;
      input->facts.shape.set(axis, size);
      input->outdate();
    }
  }
}

void forget_declared_sizes(Value& value) {
  auto declaration = std::make_shared<Declaration>(*value.declared);
  std::ranges::generate(*declaration->shape, Dim::unknown);
  value.declared = std::move(declaration);
}

}  // namespace

std::vector<Note> beliefs_about(const Model& model) {
  std::vector<Note> beliefs;
  std::map<std::string, int> counts;
  for_each_named_size(model, [&](const Dim& size, const std::string&) {
    if (++counts[size.name()] == 2) beliefs.push_back(equal_sizes(size.name()));
  });
  bool reshapes = false;
  for_each_node(std::as_const(*model.graph), [&](const Node& node) {
    if (rests_on_declarations(node)) add_notes(beliefs, {declared("sizes", node), declared("ranks", node)});
    reshapes = reshapes || may_copy_a_size(node);
  });
  if (reshapes) beliefs.push_back(no_empty_axis());
  return beliefs;
}

void doubt(Model& model, const std::vector<Note>& kept) {
  const auto is_kept = [&](const Note& belief) { return std::ranges::count(kept, belief) > 0; };
  for_each_named_size(model, [&](Dim& size, const std::string& place) {
    if (!is_kept(equal_sizes(size.name()))) size = Dim::named(size.name(), place);
  });
  const bool keeps_reshapes = is_kept(no_empty_axis());
  for_each_node(*model.graph, [&](Node& node) {
    if (may_copy_a_size(node) && !keeps_reshapes) node.trust = Trust::Nothing;
    if (rests_on_declarations(node) && !is_kept(declared("sizes", node)))
      node.trust = is_kept(declared("ranks", node)) ? Trust::Ranks : Trust::Nothing;
    if (node.trust != Trust::All) node.analysed = false;
  });
}

void believe(Model& model) {
  for_each_named_size(model, [](Dim& size, const std::string&) { size = Dim::named(size.name()); });
  const auto is_new = [](const Use& use) { return !use.node->made_by.empty(); };
  for_each_node(*model.graph, [&](Node& node) {
    if (std::exchange(node.trust, Trust::All) == Trust::All) return;
    node.analysed = false;
    if (node.is("Reshape")) return;
    for (Value* output : node.outputs()) {
      if (has_declared_shape(output) && !output->is_graph_output() && std::ranges::any_of(output->uses(), is_new))
        forget_declared_sizes(*output);
    }
  });
}

}  // namespace onnxfit
