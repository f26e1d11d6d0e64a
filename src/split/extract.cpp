#include "split/extract.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "graph/queries.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using ValueSet = std::unordered_set<const Value*>;

/// Sizes cannot be hashed, so only this many of the latest are searched for an equal one.
constexpr int kMostSizesRemembered = 64;

/// The values from which the outputs are computed, not looking behind those for which `stops` holds.
template <typename Stops>
ValueSet behind(const Graph& graph, const Values& outputs, const Stops& stops) {
  ValueSet needed(outputs.begin(), outputs.end());
  const auto is_computed = [&](const Value* value) { return needed.contains(value) && !stops(*value); };
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (std::ranges::none_of(node.outputs(), is_computed)) continue;
    for (const Value* value : reads(node)) needed.insert(value);
  }
  return needed;
}

class Extraction {
 public:
  Extraction(const Graph& source, const Ends& ends)
      : source_(source), ends_(ends), given_(ends.inputs.begin(), ends.inputs.end()) {
    find_stored();
    needed_ = behind(source, ends.outputs, [&](const Value& value) { return !is_computed(value); });
  }

  void copy_into(Graph& graph) {
    graph.name = source_.name;
    graph.extra = source_.extra;
    for (const Value* input : ends_.inputs) {
      Value& copy = adopt(*input, graph.add_input(input->name));
      const Declaration& declared = *input->declared;
      copy.facts = {.container = declared.container, .type = declared.type, .shape = declared.shape};
      if (input->kind() == Value::Kind::Input) copy.facts = input->facts;
    }
    for (const Value* initializer : source_.initializers()) {
      if (needed_.contains(initializer)) store(*initializer, graph);
    }
    for (const Value* input : source_.inputs) {
      if (input->kind() == Value::Kind::Initializer && needed_.contains(input)) graph.inputs.push_back(copies_[input]);
    }
    const auto is_wanted = [&](const Value* value) { return needed_.contains(value) && is_computed(*value); };
    for (const Node& node : source_.nodes()) {
      if (std::ranges::any_of(node.outputs(), is_wanted)) copy(node, graph);
      for (const Value* output : node.outputs()) {
        if (needed_.contains(output) && stored_.contains(output)) store(*output, graph);
      }
    }
    graph.sink().set_inputs(copies_of(ends_.outputs));
  }

 private:
  bool is_computed(const Value& value) const { return !given_.contains(&value) && !stored_.contains(&value); }

  /// A constant keeps its nodes if those need no data that the part would not otherwise have.
  void find_stored() {
    ValueSet at_hand = behind(source_, ends_.outputs,
                              [&](const Value& value) { return given_.contains(&value) || is_foregone(value); });
    std::erase_if(at_hand, [](const Value* value) { return is_foregone(*value); });
    const auto is_at_hand = [&](const Value* value) {
      return value->kind() == Value::Kind::Initializer || at_hand.contains(value);
    };
    for (const Node& node : source_.nodes()) {
      const bool can_run = std::ranges::all_of(reads(node), is_at_hand);
      for (const Value* output : node.outputs()) {
        if (!output || output->facts.from_data) continue;
        if (can_run) at_hand.insert(output);
        if (!can_run && is_foregone(*output)) stored_.insert(output);
      }
    }
  }

  Value& adopt(const Value& value, Value& copy) {
    copy.declared = value.declared;
    copy.extra = value.extra;
    copies_[&value] = &copy;
    return copy;
  }

  void store(const Value& value, Graph& graph) {
    adopt(value, graph.add_initializer(value.facts.constant, value.name));
  }

  template <typename Range>
  std::vector<Value*> copies_of(const Range& values) const {
    std::vector<Value*> found;
    found.reserve(values.size());
    for (const Value* value : values) {
      if (value && !copies_.contains(value)) throw std::logic_error(cat("a cut leaves '", value->name, "' behind"));
      found.push_back(value ? copies_.at(value) : nullptr);
    }
    return found;
  }

  void copy(const Node& source, Graph& graph) {
    Node& node = graph.add_node(source.op, source.opset);
    node.name = source.name;
    node.extra = source.extra;
    node.origin = source.origin;
    node.definitions = source.definitions;
    node.set_inputs(copies_of(source.inputs()));
    for (Attribute attribute : source.attributes) {
      if (const auto* subgraph = attribute.as<GraphPtr>()) attribute.payload = copy(**subgraph);
      node.set(std::move(attribute));
    }
    for (const Value* output : source.outputs()) {
      if (!output) {
        node.add_omitted_output();
      } else if (is_computed(*output)) {
        adopt(*output, node.add_output(output->name));
      } else {
        node.add_output(output->name + "#unused");  // Its name belongs to an input or an initializer now.
      }
    }
  }

  GraphPtr copy(const Graph& source) {
    auto graph = std::make_shared<Graph>();
    graph->name = source.name;
    graph->extra = source.extra;
    for (const Value* input : fed_inputs(source)) adopt(*input, graph->add_input(input->name)).facts = input->facts;
    for (const Value* initializer : source.initializers()) store(*initializer, *graph);
    graph->inputs = copies_of(source.inputs);
    for (const Node& node : source.nodes()) copy(node, *graph);
    graph->sink().set_inputs(copies_of(source.outputs()));
    return graph;
  }

  const Graph& source_;
  const Ends& ends_;
  ValueSet given_;
  ValueSet stored_;
  ValueSet needed_;
  std::unordered_map<const Value*, Value*> copies_;
};

/// A function's body may need any import.
std::vector<OpsetImport> used_imports(const Model& model, const Graph& graph) {
  std::unordered_set<std::string> used;
  for_each_node(graph, [&](const Node& node) { used.emplace(node.op.domain()); });
  std::vector<OpsetImport> imports = model.imports;
  std::erase_if(imports, [&](const OpsetImport& import) {
    return model.functions.empty() && !import.is_standard() && !used.contains(import.domain);
  });
  return imports;
}

}  // namespace

void declare_ends(const Ends& ends) {
  std::vector<std::pair<Dim, Dim>> names;
  const auto named = [&](const Dim& size, const std::string& name) {
    for (const auto& [known, symbol] : names | std::views::reverse | std::views::take(kMostSizesRemembered)) {
      if (known == size) return symbol;
    }
    return names.emplace_back(size, Dim::named(name)).second;
  };
  Values values = ends.inputs;
  std::ranges::copy_if(ends.outputs, std::back_inserter(values), [](const Value* output) {
    return !output->is_graph_output() || !output->declared || !output->declared->shape;
  });
  for (const Value* value : values) {
    if (!value->producer()) continue;
    Declaration declared = value->declared ? *value->declared : Declaration{};
    if (value->facts.type != DataType::Undefined) {
      declared.container = value->facts.container;
      declared.type = value->facts.type;
    }
    if (value->facts.shape) declared.shape = value->facts.shape;
    for (std::size_t axis = 0; declared.shape && axis < declared.shape->size(); ++axis) {
      Dim& size = (*declared.shape)[axis];
      if (!size.is_static() && size.name().empty()) size = named(size, cat(value->name, "_dim", axis));
    }
    for (Value* own : value->producer()->outputs()) {
      if (own == value) own->declared = std::make_shared<const Declaration>(declared);
    }
  }
}

Model extract(const Model& model, const Ends& ends) {
  Model part{.ir_version = model.ir_version,
             .functions = model.functions,
             .metadata = model.metadata,
             .external_data = model.external_data,
             .guesses = model.guesses,
             .sources = model.sources,
             .extra = model.extra};
  Extraction(*model.graph, ends).copy_into(*part.graph);
  part.imports = used_imports(model, *part.graph);
  // Before IR version 4, every initializer has to be listed as an input.
  if (part.ir_version < 4) {
    const ValueSet listed(part.graph->inputs.begin(), part.graph->inputs.end());
    std::ranges::copy_if(part.graph->initializers(), std::back_inserter(part.graph->inputs),
                         [&](const Value* initializer) { return !listed.contains(initializer); });
  }
  return part;
}

}  // namespace onnxfit
