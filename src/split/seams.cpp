#include "split/seams.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/analyse.h"
#include "split/roles.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// `heir` takes the name and the declaration of `value`, which goes on under another name.
void hand_over(Value& value, Value& heir) {
  heir.name = std::exchange(value.name, value.name + "#inner");
  heir.declared = std::exchange(value.declared, nullptr);
}

void declare_type(Value& value, DataType type) {
  Declaration declared = *value.declared;
  value.facts.type = declared.type = type;
  value.declared = std::make_shared<const Declaration>(std::move(declared));
}

template <typename Item, typename Key>
void add_missing(std::vector<Item>& to, const std::vector<Item>& more, const Key& key) {
  for (const Item& item : more) {
    if (std::ranges::find(to, std::invoke(key, item), key) == to.end()) to.push_back(item);
  }
}

}  // namespace

void share_measures(Graph& graph) {
  std::unordered_map<const Value*, const Node*> firsts;
  for (const Node& node : graph.nodes()) {
    if (!measures(node) || node.output()->is_graph_output()) continue;
    const Node& first = *firsts.try_emplace(node.input(0), &node).first->second;
    const auto in_main_graph = [&](const Use& use) { return &use.node->graph() == &graph; };
    // Inside a subgraph, the other name might mean something else.
    if (first.op == node.op && first.attributes == node.attributes &&
        std::ranges::all_of(node.output()->uses(), in_main_graph)) {
      replace_uses(*node.output(), *first.output());
    }
  }
}

void separate_measures(Model& part) {
  Graph& graph = *part.graph;
  for (std::size_t i = 0; i < graph.outputs().size(); ++i) {
    Value& output = *graph.outputs()[i];
    const Node* source = output.producer();
    if (!source || !measures(*source) || output.uses().size() == 1) continue;
    Node& twin = graph.add_node(source->op, source->opset);
    twin.attributes = source->attributes;
    twin.origin = source->origin;
    twin.set_inputs(source->inputs());
    hand_over(output, twin.add_output());
    graph.sink().set_input(i, twin.output());
  }
}

void retype_end(Model& part, const std::string& name, DataType type) {
  Graph& graph = *part.graph;
  const auto add_cast = [&](DataType to, Node* before) -> Node& {
    Node& cast = graph.add_node("Cast", part.opset(), before);
    cast.set({"to", to});
    cast.add_output();
    return cast;
  };
  if (const auto input = std::ranges::find(graph.inputs, name, &Value::name); input != graph.inputs.end()) {
    Node& cast = add_cast((*input)->facts.type, graph.nodes().empty() ? nullptr : &graph.nodes().front());
    cast.output()->name = name + "#inner";
    for (const Use use : std::vector((*input)->uses().begin(), (*input)->uses().end())) {
      if (!use.node->is_sink()) use.node->set_input(use.index, cast.output());
    }
    cast.set_inputs({*input});
    declare_type(**input, type);
  } else if (const auto output = std::ranges::find(graph.outputs(), name, &Value::name);
             output != graph.outputs().end()) {
    Node& cast = add_cast(type, nullptr);
    cast.set_inputs({*output});
    hand_over(**output, *cast.output());
    declare_type(*cast.output(), type);
    graph.sink().set_input(output - graph.outputs().begin(), cast.output());
  }
}

Model join_parts(std::vector<Model> parts, const std::vector<std::string>& outputs) {
  Model joined{.imports = {{"", 0}}};
  Graph& graph = *joined.graph;
  std::unordered_map<std::string, Value*> passed;
  for (Model& model : parts) {
    Graph& part = *model.graph;
    joined.ir_version = std::max(joined.ir_version, model.ir_version);
    joined.imports.front().version = std::max(joined.opset(), model.opset());
    std::erase_if(model.imports, std::mem_fn(&OpsetImport::is_standard));
    add_missing(joined.imports, model.imports, &OpsetImport::domain);
    add_missing(joined.functions, model.functions, &LocalFunction::proto);
    for (Value* input : fed_inputs(part)) {
      const auto [known, is_new] = passed.emplace(input->name, input);
      is_new ? graph.inputs.push_back(input) : replace_uses(*input, *known->second);
    }
    for (Value* output : part.outputs()) passed[output->name] = output;
    graph.splice(graph.sink(), part);
  }
  // Several parts can have a copy of a node or a weight. A name stays with what was passed on, or else with the first.
  std::unordered_set<std::string> taken;
  int renamed = 0;
  const auto keep_apart = [&](Value* value) {
    if (!value) return;
    const auto owner = passed.find(value->name);
    if (owner != passed.end() ? owner->second != value : !taken.insert(value->name).second) {
      value->name += cat("#copy", renamed++);
    }
  };
  std::ranges::for_each(graph.initializers(), keep_apart);
  for (const Node& node : graph.nodes()) std::ranges::for_each(node.outputs(), keep_apart);
  for (const std::string& name : outputs) graph.sink().set_input(graph.outputs().size(), passed.at(name));
  analyse(joined);
  return joined;
}

}  // namespace onnxfit
