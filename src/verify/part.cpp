#include "verify/part.h"

#include <algorithm>
#include <charconv>

#include "opset/respell.h"
#include "opset/schema.h"
#include "support/text.h"

namespace onnxfit::verify {
namespace {

constexpr std::string_view kNodePrefix = "onnxfit_node_";
constexpr int kOldestRunnableOpset = 7;
constexpr std::int64_t kIrVersion = 8;  // It has local functions, and every ONNX Runtime that we can open takes it.

/// Copies the nodes of a part into a new graph.
class Copier {
 public:
  Copier(Graph& top, int opset) : top_(top), opset_(opset) {}

  Value& add_input(const Value& source, const std::string& name, const Facts& facts) {
    Value& input = top_.add_input(name);
    input.facts = facts;
    input.facts.constant = nullptr;
    fed_[&source] = &input;
    return input;
  }

  void copy(const Node& source, Graph& graph, const std::string& name) {
    Node& node = graph.add_node(source.op, source.opset);
    node.domain = source.domain;
    node.name = name;
    node.extra = source.extra;
    for (std::size_t i = 0; i < source.inputs().size(); ++i) node.set_input(i, read(source.input(i)));
    for (const Value* output : source.outputs()) {
      output ? adopt(*output, node.add_output(output->name)) : node.add_omitted_output();
    }
    for (Attribute attribute : source.attributes) {
      if (const auto* subgraph = attribute.as<GraphPtr>()) attribute.payload = copy(**subgraph, name);
      node.set(std::move(attribute));
    }
    if (node.domain.empty() && op_version(node.op, node.opset) != op_version(node.op, opset_)) {
      respelled = true;
      const auto why = respell(node, opset_);
      if (why && obstacle.empty())
        obstacle = cat("to run ", name, ", ONNX Runtime needs it in opset ", opset_, ": ", *why);
    }
  }

  /// The value as the part computes it.
  Value* own(const Value& source) {
    if (const auto found = copies_.find(&source); found != copies_.end()) return found->second;
    if (source.kind() != Value::Kind::Initializer) return fed_.at(&source);
    // All initializers go to the top, where one that is on disk can be fed instead of being written into the copy.
    const TensorPtr& tensor = source.facts.constant;
    const std::string name = source.graph().owner ? cat(source.name, "#", copies_.size()) : source.name;
    Value& value = tensor->span() ? top_.add_input(name) : top_.add_initializer(tensor, name);
    if (tensor->span()) weights[name] = tensor;
    adopt(source, value);
    return &value;
  }

  Data weights;
  bool respelled = false;
  std::string obstacle;  ///< Why a node could not be respelled.

 private:
  void adopt(const Value& source, Value& value) {
    value.facts = source.facts;
    copies_[&source] = &value;
  }

  Value* read(const Value* source) {
    if (!source) return nullptr;
    const auto fed = fed_.find(source);
    return fed != fed_.end() ? fed->second : own(*source);
  }

  GraphPtr copy(const Graph& source, const std::string& node_name) {
    auto graph = std::make_shared<Graph>();
    graph->name = source.name;
    for (const Value* input : fed_inputs(source)) {
      adopt(*input, graph->add_input(input->name));
      graph->inputs.back()->declared = input->declared;
    }
    for (const Node& node : source.nodes()) copy(node, *graph, cat(node_name, "_", copies_.size()));
    for (const Value* output : source.outputs()) {
      Value* value = read(output);
      if (&value->graph() != graph.get()) {
        Node& identity = graph->add_node("Identity", opset_);
        identity.set_input(0, value);
        value = &identity.add_output();
      }
      if (!value->declared) value->declared = output->declared;
      graph->sink().set_input(graph->outputs().size(), value);
    }
    return graph;
  }

  Graph& top_;
  int opset_;
  std::unordered_map<const Value*, Value*> copies_;
  std::unordered_map<const Value*, Value*> fed_;
};

/// Respelling and copying leave values without a name.
void name_new_values(Graph& top) {
  int count = 0;
  const auto name = [&](Value* value) {
    if (value && value->name.empty()) value->name = cat("#", count++);
  };
  for_each_node(top, [&](Node& node) {
    std::ranges::for_each(node.inputs(), name);
    std::ranges::for_each(node.outputs(), name);
  });
}

Datum converted(Datum datum, DataType type) {
  for (TensorPtr& item : datum.items) {
    if (item->type() != type && is_plain(item->type()) && is_plain(type)) item = item->cast(type);
  }
  return datum;
}

}  // namespace

ValueIndex index_values(const Graph& graph) {
  ValueIndex index;
  for (const Value* input : graph.inputs) index[input->name] = input;
  for (const Value* initializer : graph.initializers()) index[initializer->name] = initializer;
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      if (output) index[output->name] = output;
    }
  }
  return index;
}

std::vector<const Value*> reads(const Node& node) {
  std::vector<const Value*> values(node.inputs().begin(), node.inputs().end());
  for (const Graph* subgraph : node.subgraphs()) {
    values.insert(values.end(), subgraph->outputs().begin(), subgraph->outputs().end());
    for_each_node(*subgraph, [&](const Node& inner) {
      values.insert(values.end(), inner.inputs().begin(), inner.inputs().end());
      for (const Graph* deeper : inner.subgraphs()) {
        values.insert(values.end(), deeper->outputs().begin(), deeper->outputs().end());
      }
    });
  }
  std::erase_if(values, [&](const Value* value) { return !value || &value->graph() != &node.graph(); });
  return values;
}

Runner::Runner(const Model& model) : session_(std::make_unique<Session>(Program::on_disk(model))) {
  for (const Value* input : fed_inputs(*model.graph)) inputs_.push_back({input->name, input->name, input->facts.type});
}

Runner::Runner(const Part& part) {
  const Model& source = *part.model;
  const int opset = std::min(std::max(source.opset(), kOldestRunnableOpset), newest_runnable_opset());
  Model model{.ir_version = kIrVersion, .imports = {{"", opset}}, .functions = source.functions};
  std::ranges::copy_if(source.imports, std::back_inserter(model.imports),
                       [](const OpsetImport& import) { return !import.is_standard(); });
  Graph& graph = *model.graph;
  graph.name = "part";

  Copier copier(graph, opset);
  const ValueIndex values = index_values(*source.graph);
  for (const Value* input : fed_inputs(*source.graph)) {
    copier.add_input(*input, input->name, input->facts).declared = input->declared;
    inputs_.push_back({input->name, input->name, input->facts.type});
  }
  for (const auto& [name, facts] : part.fed) {
    inputs_.push_back({name, name + "#fed", facts.type});
    copier.add_input(*values.at(name), inputs_.back().fed_as, facts).declared =
        std::make_shared<Declaration>(facts.container, facts.type);
  }
  for (const Node& node : source.graph->nodes()) {
    if (part.left_out.contains(&node)) continue;
    copier.copy(node, graph, cat(kNodePrefix, nodes_.size()));
    nodes_.push_back(&node);
  }
  for (const std::string& name : part.outputs) {
    Value* output = copier.own(*values.at(name));
    // ONNX Runtime works out the type, so that a fault in our analysis cannot pass for one in the model.
    if (output->producer()) output->declared = std::make_shared<Declaration>();
    graph.sink().set_input(graph.outputs().size(), output);
  }
  obstacle_ = std::move(copier.obstacle);
  if (!obstacle_.empty()) return;
  name_new_values(graph);

  Program program = Program::on_disk(source);  // For its limits.
  program.path.clear();
  program.bytes = Program::in_memory(model).bytes;
  program.weights = std::move(copier.weights);
  respelled_ = copier.respelled;
  session_ = std::make_unique<Session>(std::move(program));
}

RunResult Runner::run(const Data& inputs, const Data& passed) {
  if (!session_) return {Fault::Unsupported, obstacle_};
  Data fed;
  for (const Input& input : inputs_) {
    if (const auto found = inputs.find(input.name); found != inputs.end()) {
      fed[input.fed_as] = converted(found->second, input.type);
    } else if (passed.contains(input.name)) {
      fed[input.fed_as] = passed.at(input.name);
    }
  }
  return session_->run(fed);
}

const Node* Runner::culprit(std::string& message) const {
  const Node* first = nullptr;
  for (std::size_t at = message.find(kNodePrefix); at != std::string::npos; at = message.find(kNodePrefix, at + 1)) {
    std::size_t index = nodes_.size();
    const char* end = std::from_chars(&message[at + kNodePrefix.size()], &message[message.size()], index).ptr;
    if (index >= nodes_.size()) continue;
    if (!first) first = nodes_[index];
    message.replace(at, end - &message[at], label(*nodes_[index]));
  }
  return first;
}

}  // namespace onnxfit::verify
