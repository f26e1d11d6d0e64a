#include "graph/graph.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "support/text.h"

namespace onnxfit {

bool Value::is_stored() const { return kind_ == Kind::Initializer || (producer_ && producer_->is("Constant")); }

Op Value::producer_op() const { return producer_ ? producer_->op : Op(); }

void Value::set_facts(Facts other) {
  if (other == facts) return;
  facts = std::move(other);
  for (const Use& use : uses_) use.node->analysed = false;
}

void Value::outdate() {
  if (producer_) producer_->analysed = false;
  for (const Use& use : uses_) use.node->analysed = false;
}

Lookups::Lookups() : outer_(std::exchange(current, this)), newest_graph_(Graph::count_) {}

Lookups::~Lookups() {
  current = outer_;
  for (std::size_t i = 0; outer_ && i < nodes_.size(); ++i) {
    if (graphs_[i] > outer_->newest_graph_ || std::ranges::count(outer_->nodes_, nodes_[i]) > 0) continue;
    outer_->nodes_.push_back(nodes_[i]);
    outer_->graphs_.push_back(graphs_[i]);
  }
}

void Lookups::add(const Node& node) {
  if (node.graph().serial_ > newest_graph_ || std::ranges::count(nodes_, &node) > 0) return;
  nodes_.push_back(&node);
  graphs_.push_back(node.graph().serial_);
}

Node::~Node() {
  for (std::size_t i = 0; i < inputs_.size(); ++i) set_input(i, nullptr);
}

bool Node::is_sink() const { return this == &graph_->sink_; }

void Node::set_input(std::size_t index, Value* value) {
  if (index >= inputs_.size()) {
    inputs_.resize(index + 1);
    use_slots_.resize(index + 1, kUnlisted);
  }
  analysed = false;
  if (Value* old = std::exchange(inputs_[index], value); use_slots_[index] != kUnlisted) {
    const Use moved = old->uses_[use_slots_[index]] = old->uses_.back();
    moved.node->use_slots_[moved.index] = use_slots_[index];
    old->uses_.pop_back();
    if (is_sink()) --old->output_uses_;
    use_slots_[index] = kUnlisted;
  }
  list_use(index);
}

void Node::list_use(std::size_t index) {
  Value* value = inputs_[index];
  if (!value || use_slots_[index] != kUnlisted || (graph_ && value->graph_->serial_ < graph_->floor_)) return;
  use_slots_[index] = value->uses_.size();
  value->uses_.push_back({this, static_cast<int>(index)});
  if (is_sink()) ++value->output_uses_;
}

void Node::set_inputs(std::vector<Value*> values) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) set_input(i, nullptr);
  analysed = false;
  inputs_ = std::move(values);
  use_slots_.assign(inputs_.size(), kUnlisted);
  for (std::size_t i = 0; i < inputs_.size(); ++i) list_use(i);
}

Value& Node::add_output(std::string name) {
  Value& value = graph_->add_value(Value::Kind::Computed, std::move(name));
  value.producer_ = this;
  analysed = false;
  outputs_.push_back(&value);
  return value;
}

void Node::truncate_outputs(std::size_t count) {
  for (; outputs_.size() > count; outputs_.pop_back()) {
    Value* value = outputs_.back();
    if (!value) continue;
    if (!value->uses_.empty()) throw std::logic_error(cat("an output of ", op, " was erased while in use"));
    value->kind_ = Value::Kind::Erased;
    value->producer_ = nullptr;
    value->facts = {};
  }
}

const Attribute* Node::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

void Node::set(Attribute attribute) {
  analysed = false;
  if (const auto* graph = attribute.as<GraphPtr>()) (*graph)->owner = this;
  const auto found = std::ranges::find(attributes, attribute.name, &Attribute::name);
  if (found == attributes.end()) {
    attributes.push_back(std::move(attribute));
  } else {
    *found = std::move(attribute);
  }
}

void Node::unset(std::string_view name) {
  analysed = false;
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
}

std::vector<Graph*> Node::subgraphs() const {
  std::vector<Graph*> graphs;
  for (const Attribute& attribute : attributes) {
    if (const auto* graph = attribute.as<GraphPtr>()) graphs.push_back(graph->get());
  }
  return graphs;
}

Graph::Graph() { sink_.graph_ = this; }

Graph::~Graph() = default;  // The members' order lets every node leave its use lists before the values go.

std::vector<Value*> Graph::initializers() const {
  std::vector<Value*> found;
  for (Value& value : initializers_) {
    if (value.kind_ == Value::Kind::Initializer) found.push_back(&value);
  }
  return found;
}

Value& Graph::add_value(Value::Kind kind, std::string name) {
  Value& value = (kind == Value::Kind::Initializer ? initializers_ : values_).emplace_back();
  value.kind_ = kind;
  value.graph_ = this;
  value.name = std::move(name);
  return value;
}

Value& Graph::add_input(std::string name) {
  return *inputs.emplace_back(&add_value(Value::Kind::Input, std::move(name)));
}

Value& Graph::add_initializer(TensorPtr tensor, std::string name) {
  Value& value = add_value(Value::Kind::Initializer, std::move(name));
  if (tensor) value.facts = Facts::of(std::move(tensor));
  return value;
}

Node& Graph::add_node(Op op, int opset, Node* before) {
  const auto position = nodes_.emplace(before && !before->is_sink() ? before->position_ : nodes_.end());
  position->position_ = position;
  position->graph_ = this;
  position->op = op;
  position->opset = opset;
  return *position;
}

void Graph::erase(Node& node) {
  node.truncate_outputs(0);
  nodes_.erase(node.position_);
}

void Graph::erase(Value& initializer) {
  if (!initializer.uses_.empty()) throw std::logic_error(cat("'", initializer.name, "' was erased while in use"));
  if (initializer.declared) std::erase(inputs, &initializer);
  initializer.kind_ = Value::Kind::Erased;
  initializer.facts = {};
}

void Graph::splice(Node& before, Graph& patch) {
  patch.sink_.set_inputs({});
  for (const auto list : {&Graph::initializers_, &Graph::values_}) {
    (patch.*list).remove_if([](const Value& value) { return value.kind_ == Value::Kind::Erased; });
    for (Value& value : patch.*list) value.graph_ = this;
    (this->*list).splice((this->*list).end(), patch.*list);
  }
  for (Node& node : patch.nodes_) take_in(node);
  nodes_.splice(before.is_sink() ? nodes_.end() : before.position_, patch.nodes_);
}

void Graph::take_in(Node& node) {
  node.graph_ = this;
  node.analysed = false;
  for (std::size_t i = 0; i < node.inputs_.size(); ++i) node.list_use(i);
  for (Graph* subgraph : node.subgraphs()) {
    subgraph->floor_ = std::min(subgraph->floor_, floor_);
    for (Node& inner : subgraph->nodes_) subgraph->take_in(inner);
    subgraph->take_in(subgraph->sink_);
  }
}

void Graph::reorder(std::span<Node* const> order) {
  std::unordered_map<const Value*, std::size_t> places;
  for (Node* node : order) {
    nodes_.splice(nodes_.end(), nodes_, node->position_);
    for (const Value* input : node->inputs_) {
      if (input && input->graph_ == this && input->kind_ == Value::Kind::Initializer)
        places.emplace(input, places.size());
    }
  }
  const auto place = [&](const Value& value) { return places.contains(&value) ? places.at(&value) : places.size(); };
  initializers_.sort([&](const Value& a, const Value& b) { return place(a) < place(b); });
}

void replace_uses(Value& from, Value& to) {
  while (&from != &to && !from.uses().empty()) {
    const Use use = from.uses().back();
    use.node->set_input(use.index, &to);
  }
}

void for_each_node(Graph& graph, const std::function<void(Node&)>& visit) {
  for (Node& node : graph.nodes()) {
    visit(node);
    for (Graph* subgraph : node.subgraphs()) for_each_node(*subgraph, visit);
  }
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes()) {
    visit(node);
    for (const Graph* subgraph : node.subgraphs()) for_each_node(*subgraph, visit);
  }
}

std::vector<Value*> fed_inputs(const Graph& graph) {
  std::vector<Value*> fed = graph.inputs;
  std::erase_if(fed, [](const Value* value) { return value->kind() != Value::Kind::Input; });
  return fed;
}

std::string label(const Node& node) { return node.name.empty() && node.output() ? node.output()->name : node.name; }

std::vector<std::string> graph_path(const Node& node) {
  std::vector<std::string> path;
  for (const Graph* graph = &node.graph(); graph->owner; graph = &graph->owner->graph()) {
    for (const Attribute& attribute : graph->owner->attributes) {
      const auto* subgraph = attribute.as<GraphPtr>();
      if (subgraph && subgraph->get() == graph)
        path.insert(path.begin(), cat(label(*graph->owner), "/", attribute.name));
    }
  }
  return path;
}

}  // namespace onnxfit
