#include "rewrite/frame.h"

#include <algorithm>
#include <set>
#include <string>

#include "opset/schema.h"
#include "support/text.h"
#include "target/legality.h"

namespace onnxfit {
namespace {

// From here on, initializers need not be listed as inputs.
constexpr std::int64_t kLeastIrVersion = 4;

void declare_shape(Value& value, std::optional<Shape> shape) {
  Declaration declaration = value.declared ? *value.declared : Declaration{.container = value.facts.container};
  if (value.facts.type != DataType::Undefined) declaration.type = value.facts.type;
  declaration.shape = std::move(shape);
  value.declared = std::make_shared<const Declaration>(std::move(declaration));
}

/// Whether analysis shows the declared size to be false, at least for some sizes of the inputs.
bool disproves(const Dim& fact, const Dim& declared) {
  return declared.is_static() && fact != declared && (fact.is_static() || !fact.name().empty());
}

bool is_disproved(const Value& value) {
  const Facts& facts = value.facts;
  const Declaration& declared = *value.declared;
  if (facts.type != declared.type && facts.type != DataType::Undefined) return true;
  return facts.shape && declared.shape && !std::ranges::equal(*facts.shape, *declared.shape, std::not_fn(disproves));
}

/// The declared sizes, with those that analysis knows better put right.
void correct_output(Value& output) {
  const InternedShape& known = output.facts.shape;
  if (output.facts.container != Container::Tensor || output.kind() != Value::Kind::Computed) return;
  std::optional<Shape> shape = output.declared ? output.declared->shape : std::nullopt;
  if (known && (!shape || shape->size() != known->size())) shape = known;
  for (std::size_t i = 0; known && i < known->size(); ++i) {
    if ((*known)[i].is_static() || disproves((*known)[i], (*shape)[i])) (*shape)[i] = (*known)[i];
  }
  declare_shape(output, std::move(shape));
}

void correct_declarations(Graph& graph, std::vector<Note>& changes) {
  for_each_node(graph, [](Node& node) {
    for (Value* value : node.outputs()) {
      if (!value || !value->declared || !is_disproved(*value)) continue;
      if (!value->is_graph_output()) value->declared = nullptr;
      if (value->declared && value->graph().owner) correct_output(*value);
    }
  });
  for (Value* output : graph.outputs()) {
    const bool was_false = output->declared && is_disproved(*output);
    correct_output(*output);
    if (was_false) {
      changes.push_back({"output-redeclared",
                         cat("Output '", output->name, "' was declared wrongly, and is ", output->facts, "."),
                         output->name});
    }
  }
}

void name_dynamic_sizes(Value& input) {
  if (!input.facts.shape) return;
  for (int axis = 0; axis < input.facts.rank(); ++axis) {
    const Dim size = (*input.facts.shape)[axis];
    if (!size.is_static() && size.name().empty())
      input.facts.shape.set(axis, Dim::named(cat(input.name, "_dim", axis)));
  }
  declare_shape(input, input.facts.shape);
  input.outdate();
}

/// Lengthens the names of these results until they are new.
void rename(Graph& graph, const std::set<const Value*>& results) {
  std::set<std::string> taken;
  for (const Value* input : graph.inputs) taken.insert(input->name);
  for_each_node(graph, [&](const Node& node) {
    for (const std::vector<Value*>* values : {&node.inputs(), &node.outputs()}) {
      for (const Value* value : *values) taken.insert(value ? value->name : "");
    }
  });
  for_each_node(graph, [&](Node& node) {
    if (!results.contains(node.output())) return;
    while (!taken.insert(node.output()->name).second) node.output()->name += "_";
  });
}

/// Returns the names of those that it took off the list.
std::vector<std::string> unlist_initializers(Graph& graph) {
  std::vector<std::string> names;
  std::erase_if(graph.inputs, [&](Value* input) {
    if (input->kind() == Value::Kind::Input) return false;
    names.push_back(input->name);
    if (!input->is_graph_output()) input->declared = nullptr;
    return true;
  });
  return names;
}

}  // namespace

void stamp(Model& model, int opset, const Target& target) {
  const bool functions = !model.functions.empty();
  const std::int64_t wanted = opset == model.opset() || functions ? model.ir_version : ir_version_for(opset);
  const std::int64_t least = std::max<std::int64_t>(kLeastIrVersion, target.lowest_ir_version());
  model.ir_version = std::min<std::int64_t>(std::max(wanted, least), target.highest_ir_version());

  std::set<std::string_view> used;
  for_each_node(*model.graph, [&](Node& node) {
    // libonnx's inference takes the wrong default, and once sizes are known it then refuses the nodes after.
    if (node.is("STFT") && !node.attribute("onesided")) node.set({"onesided", 1});

    const std::string_view domain = node.op.domain();
    used.insert(domain);
    if (!node.made_by.empty() && !domain.empty() &&
        std::ranges::count(model.imports, domain, &OpsetImport::domain) == 0)
      model.imports.push_back({std::string(domain), node.opset});
  });
  std::erase_if(model.imports, [&](const OpsetImport& import) {
    return import.is_standard() || !(functions || used.contains(import.domain));
  });
  model.imports.insert(model.imports.begin(), {"", opset});
}

std::vector<Note> mend_interface(Model& model, const Target& target) {
  Graph& graph = *model.graph;
  // Saving cures these.
  model.sparse_initializers = model.typed_halves = model.tied_placeholders = false;
  model.flaws.clear();
  std::set<const Value*> refused;
  std::set<const Value*> misnamed;
  for (const Finding& finding : review_frame(model, target)) {
    if (finding.warning) continue;
    refused.insert(finding.value);
    if (finding.code == "external-data") model.external_data = false;
    if (finding.code == "quantized-names" && !finding.value->is_graph_output()) misnamed.insert(finding.value);
  }
  if (!misnamed.empty()) rename(graph, misnamed);
  for (Value* input : fed_inputs(graph)) {
    if (refused.contains(input)) name_dynamic_sizes(*input);
  }
  for (Value* initializer : graph.initializers()) {
    if (refused.contains(initializer) && initializer->uses().empty()) graph.erase(*initializer);
  }
  std::vector<Note> changes;
  correct_declarations(graph, changes);
  return changes;
}

std::vector<Note> freeze_initializers(Model& model) {
  for_each_node(*model.graph, [](Node& node) {
    for (Graph* subgraph : node.subgraphs()) unlist_initializers(*subgraph);
  });
  const std::vector<std::string> names = unlist_initializers(*model.graph);
  if (names.empty() || model.ir_version < kLeastIrVersion) return {};
  return {{"initializers-frozen",
           cat("The rewrites take initializers as constant, so these can no longer be overridden as inputs: '",
               names[0], "'", names.size() > 1 ? cat(" and ", names.size() - 1, " more.") : "."),
           names[0]}};
}

}  // namespace onnxfit
