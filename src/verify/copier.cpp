#include "verify/copier.h"

#include "opset/respell.h"
#include "opset/schema.h"
#include "support/text.h"

namespace onnxfit::verify {

Value& Copier::add_input(const Value& source, const std::string& name, const Facts& facts) {
  Value& input = top_.add_input(name);
  input.facts = facts;
  input.facts.constant = nullptr;
  fed_[&source] = &input;
  return input;
}

Node& Copier::copy(const Node& source, Graph& graph, const std::string& name) {
  Node& node = graph.add_node(source.op, source.opset);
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
  if (opset_ > 0 && node.op.domain().empty() && op_version(node.op, node.opset) != op_version(node.op, opset_)) {
    respelled = true;
    const auto why = respell(node, opset_);
    if (why && obstacle.empty())
      obstacle = cat("to run ", name, ", ONNX Runtime needs it in opset ", opset_, ": ", *why);
  }
  return node;
}

Value* Copier::own(const Value& source) {
  if (const auto found = copies_.find(&source); found != copies_.end()) return found->second;
  if (source.kind() != Value::Kind::Initializer) return fed_.at(&source);
  // All initializers go to the top, where a large one can be fed instead of being written into the copy.
  constexpr std::int64_t kMostBytesWritten = 64 << 10;
  const TensorPtr& tensor = source.facts.constant;
  const bool is_fed = tensor->span() || (is_float(tensor->type()) && tensor->byte_size() > kMostBytesWritten);
  const std::string name = source.graph().owner ? cat(source.name, "#", copies_.size()) : source.name;
  Value& value = is_fed ? top_.add_input(name) : top_.add_initializer(tensor, name);
  if (is_fed) weights[name] = tensor;
  adopt(source, value);
  return &value;
}

Value* Copier::read(const Value* source) {
  if (!source) return nullptr;
  const auto fed = fed_.find(source);
  return fed != fed_.end() ? fed->second : own(*source);
}

void Copier::adopt(const Value& source, Value& value) {
  value.facts = source.facts;
  copies_[&source] = &value;
}

GraphPtr Copier::copy(const Graph& source, const std::string& node_name) {
  auto graph = std::make_shared<Graph>();
  graph->name = source.name;
  for (const Value* input : fed_inputs(source)) {
    adopt(*input, graph->add_input(input->name));
    graph->inputs.back()->declared = input->declared;
  }
  for (const Node& node : source.nodes()) copy(node, *graph, cat(node_name, "_", copies_.size()));
  for (const Value* output : source.outputs()) {
    Value* value = read(output);
    if (value && &value->graph() != graph.get()) value = add_op(*graph, nullptr, "Identity", {value});
    if (value && !value->declared) value->declared = output->declared;
    graph->sink().set_input(graph->outputs().size(), value);
  }
  return graph;
}

Value* add_op(Graph& graph, Node* before, Op op, std::vector<Value*> inputs, Attributes attributes) {
  constexpr int kSpelling = 11;
  Node& node = graph.add_node(op, kSpelling, before);
  node.set_inputs(std::move(inputs));
  for (Attribute& attribute : attributes) node.set(std::move(attribute));
  return &node.add_output();
}

}  // namespace onnxfit::verify
