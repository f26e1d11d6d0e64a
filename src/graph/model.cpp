#include "graph/model.h"

#include <algorithm>
#include <unordered_map>

namespace onnxfit {
namespace {

class Cloner {
 public:
  explicit Cloner(const Graph& main) { twins_.reserve(2 * main.nodes().size()); }

  void copy(const Graph& source, Graph& graph) {
    graph.name = source.name;
    graph.extra = source.extra;
    for (const Value* input : fed_inputs(source)) copy(*input, graph.add_input(input->name));
    for (const Value* stored : source.initializers()) copy(*stored, graph.add_initializer(nullptr, stored->name));
    graph.inputs = twins_of(source.inputs);
    for (const Node& node : source.nodes()) copy(node, graph.add_node(node.op, node.opset));
    graph.sink().set_inputs(twins_of(source.outputs()));
  }

 private:
  void copy(const Value& source, Value& value) {
    value.facts = source.facts;
    value.feeds_shape = source.feeds_shape;
    value.declared = source.declared;
    value.promised = source.promised;
    value.extra = source.extra;
    twins_.emplace(&source, &value);
  }

  void copy(const Node& source, Node& node) {
    node.set_inputs(twins_of(source.inputs()));
    node.attributes = source.attributes;
    for (Attribute& attribute : node.attributes) {
      if (!attribute.as<GraphPtr>()) continue;
      const auto graph = std::make_shared<Graph>();
      graph->owner = &node;
      copy(**attribute.as<GraphPtr>(), *graph);
      attribute.payload = graph;
    }
    for (const Value* output : source.outputs()) {
      output ? copy(*output, node.add_output(output->name)) : node.add_omitted_output();
    }
    node.name = source.name;
    node.extra = source.extra;
    node.made_by = source.made_by;
    node.origin = source.origin;
    node.definitions = source.definitions;
    node.trust = source.trust;
    node.opaque = source.opaque;
    node.analysed = source.analysed;
  }

  std::vector<Value*> twins_of(std::vector<Value*> values) const {
    for (Value*& value : values) value = value ? twins_.at(value) : nullptr;
    return values;
  }

  std::unordered_map<const Value*, Value*> twins_;
};

}  // namespace

std::string Model::metadata_value(std::string_view key) const {
  const auto found = std::ranges::find(metadata, key, &std::pair<std::string, std::string>::first);
  return found == metadata.end() ? "" : found->second;
}

std::string& Model::metadata_entry(std::string_view key) {
  const auto found = std::ranges::find(metadata, key, &std::pair<std::string, std::string>::first);
  return (found == metadata.end() ? metadata.emplace_back(key, "") : *found).second;
}

Model clone(const Model& model) {
  Model copy{.path = model.path,
             .ir_version = model.ir_version,
             .imports = model.imports,
             .functions = model.functions,
             .metadata = model.metadata,
             .external_data = model.external_data,
             .sparse_initializers = model.sparse_initializers,
             .typed_halves = model.typed_halves,
             .tied_placeholders = model.tied_placeholders,
             .flaws = model.flaws,
             .guesses = model.guesses,
             .sources = model.sources,
             .extra = model.extra};
  Cloner(*model.graph).copy(*model.graph, *copy.graph);
  return copy;
}

}  // namespace onnxfit
