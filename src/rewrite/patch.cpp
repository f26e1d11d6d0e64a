#include "rewrite/patch.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace onnxfit {

void add_reads(const Node& node, std::vector<Value*>& reads) {
  std::ranges::copy_if(node.inputs(), std::back_inserter(reads), [](const Value* value) { return value != nullptr; });
  for (const Graph* subgraph : node.subgraphs()) {
    std::vector<Value*> inner = subgraph->outputs();
    for (const Node& inside : subgraph->nodes()) add_reads(inside, inner);
    std::ranges::copy_if(inner, std::back_inserter(reads),
                         [&](Value* value) { return value && &value->graph() != subgraph; });
  }
}

namespace {

void erase_node(Node& node, std::vector<Value*>& reads, std::vector<int>& erased) {
  if (node.made_by.empty()) erased.push_back(node.origin);
  add_reads(node, reads);
  node.graph().erase(node);
}

void erase_orphans(std::vector<Value*>& pending, const Graph& graph, Reach reach, std::vector<int>& erased) {
  while (!pending.empty()) {
    Value* value = pending.back();
    pending.pop_back();
    if (!value || !value->uses().empty() || (reach == Reach::OwnGraph && &value->graph() != &graph)) continue;
    if (value->kind() == Value::Kind::Initializer) {
      value->graph().erase(*value);
    } else if (value->producer() && is_unused(*value->producer())) {
      erase_node(*value->producer(), pending, erased);
    }
  }
}

/// The patch's nodes in depth-first order from its results.
std::vector<Node*> demanded_order(const Patch& patch) {
  std::vector<Node*> order;
  std::unordered_set<const Node*> entered;
  std::vector<Value*> pending(patch.results().rbegin(), patch.results().rend());
  std::vector<std::pair<Node*, std::size_t>> open;  // Each waits for the pending values from that place on.
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    Node* node = value && &value->graph() == &patch.graph ? value->producer() : nullptr;
    if (node && entered.insert(node).second) {
      open.emplace_back(node, pending.size());
      add_reads(*node, pending);
      std::reverse(pending.begin() + static_cast<std::ptrdiff_t>(open.back().second), pending.end());
    }
    for (; !open.empty() && open.back().second == pending.size(); open.pop_back()) order.push_back(open.back().first);
  }
  return order;
}

/// The two are the same tensor, so whatever is known of one holds for the other.
void inherit(Value& heir, Value& old) {
  const auto before = std::tuple(heir.promised, heir.facts.range, heir.facts.rank(), heir.feeds_shape);
  if (is_integer(old.facts.type)) {
    heir.promised = heir.promised.intersect(old.facts.range);
    heir.facts.range = heir.facts.range.intersect(old.facts.range);
  }
  if (!heir.facts.shape) heir.facts.shape = old.facts.shape;
  heir.feeds_shape = heir.feeds_shape || old.feeds_shape;
  if (before != std::tuple(heir.promised, heir.facts.range, heir.facts.rank(), heir.feeds_shape)) heir.outdate();
  if (heir.name.empty() && !heir.is_graph_output() && &heir.graph() == &old.graph()) {
    heir.name = std::exchange(old.name, "");
    heir.declared = old.declared;
  }
}

}  // namespace

bool is_unused(const Node& node) {
  return std::ranges::all_of(node.outputs(), [](const Value* value) { return !value || value->uses().empty(); });
}

void add_notes(std::vector<Note>& notes, const std::vector<Note>& more) {
  for (const Note& note : more) {
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
  }
}

Note no_empty_axis() { return {"no-empty-axis", "no dynamic size is 0 where a tensor is reshaped"}; }

void Record::absorb(const Record& other) {
  rules.insert(rules.end(), other.rules.begin(), other.rules.end());
  add_notes(assumptions, other.assumptions);
  add_notes(warnings, other.warnings);
  add_notes(fp16_hazards, other.fp16_hazards);
}

bool Record::approximates() const {
  return std::ranges::any_of(rules, [](const Rule* rule) { return rule->fidelity == Fidelity::Approximate; });
}

Node& copy_into(Graph& graph, const Node& node) {
  Node& copy = graph.add_node(node.op, node.opset);
  copy.definitions = node.definitions;
  copy.trust = node.trust;
  copy.opaque = node.opaque;
  copy.attributes = node.attributes;
  copy.set_inputs(node.inputs());
  for (const Value* output : node.outputs()) {
    if (output) {
      copy.add_output().facts = output->facts;
    } else {
      copy.add_omitted_output();
    }
  }
  return copy;
}

std::vector<int> erase_orphans(std::vector<Value*> values, const Graph& graph, Reach reach) {
  std::vector<int> erased;
  erase_orphans(values, graph, reach, erased);
  return erased;
}

void erase_unused(Patch& patch) {
  std::vector<Value*> values = patch.graph.initializers();
  for (const Node& node : patch.graph.nodes())
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  erase_orphans(std::move(values), patch.graph, Reach::OwnGraph);
  patch.graph.reorder(demanded_order(patch));
}

std::vector<int> splice(Node& node, Patch& patch, Reach reach) {
  Graph& graph = node.graph();
  for (Node& added : patch.graph.nodes()) {
    for (Graph* subgraph : added.subgraphs()) subgraph->owner = &added;
  }
  graph.splice(node, patch.graph);
  for (std::size_t i = 0; i < patch.results().size(); ++i) {
    if (Value* result = patch.results()[i]) {
      inherit(*result, *node.output(i));
      replace_uses(*node.output(i), *result);
    }
  }
  patch.set_results({});
  std::vector<Value*> reads;
  std::vector<int> erased;
  erase_node(node, reads, erased);
  erase_orphans(reads, graph, reach, erased);
  return erased;
}

}  // namespace onnxfit
