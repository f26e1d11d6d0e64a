#include "pipeline/cut.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

/// Visits a node of the main graph, and all within it.
void for_each_within(const Node& node, const std::function<void(const Node&)>& visit) {
  visit(node);
  for (const Graph* subgraph : node.subgraphs()) for_each_node(*subgraph, visit);
}

/// The values of its own graph that a node reads, from its subgraphs too.
std::vector<const Value*> reads(const Node& node) {
  std::vector<const Value*> values;
  const auto add = [&](const std::vector<Value*>& inputs) {
    for (const Value* input : inputs) {
      if (input && &input->graph() == &node.graph()) values.push_back(input);
    }
  };
  for_each_within(node, [&](const Node& inner) {
    add(inner.inputs());
    for (const Graph* subgraph : inner.subgraphs()) add(subgraph->outputs());
  });
  return values;
}

/// The blocked nodes of the main graph, and all that depend on them.
std::unordered_set<const Node*> downstream(const Graph& graph, const std::set<int>& blocked) {
  std::unordered_set<const Node*> after;
  for (const Node& node : graph.nodes()) {
    bool is_after = std::ranges::any_of(reads(node), [&](const Value* in) { return after.contains(in->producer()); });
    for_each_within(node, [&](const Node& inner) { is_after = is_after || blocked.contains(inner.origin); });
    if (is_after) after.insert(&node);
  }
  return after;
}

std::string python_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    const bool special = letter < 0x20 || letter == 0x7F || letter == '"' || letter == '\'' || letter == '\\';
    literal += special ? "\\x" + hex(letter, 2) : to_text(static_cast<char>(letter));
  }
  return literal + '"';
}

std::string python_list(std::vector<std::string> names) {
  for (std::string& name : names) name = python_string(name);
  return to_text(names);
}

}  // namespace

Cut find_cut(const Model& model, const std::set<int>& blocked) {
  const Graph& graph = *model.graph;
  const std::unordered_set<const Node*> after = downstream(graph, blocked);
  std::unordered_set<const Value*> needed_after(graph.outputs().begin(), graph.outputs().end());
  std::unordered_set<const Value*> needed_before;
  Cut cut;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    bool runs_after = after.contains(&node);
    bool runs_before = false;
    for (const Value* output : node.outputs()) {
      runs_before = runs_before || needed_before.contains(output);
      if (after.contains(&node) || !needed_after.contains(output)) continue;
      // Constants and arithmetic on sizes are done again on the far side, rather than handed across.
      if (output->facts.from_data) cut.tensors.push_back(output->name);
      (output->facts.from_data ? runs_before : runs_after) = true;
    }
    for (const Value* input : reads(node)) {
      if (runs_after) needed_after.insert(input);
      if (runs_before) needed_before.insert(input);
    }
    cut.nodes_before += runs_before ? 1 : 0;
    cut.nodes_after += runs_after && !runs_before ? 1 : 0;
  }
  std::ranges::reverse(cut.tensors);
  for (const Value* input : fed_inputs(graph)) {
    if (needed_before.contains(input)) cut.inputs.push_back(input->name);
  }
  return cut;
}

std::string extraction_command(const Cut& cut, const std::string& from, const std::string& to) {
  return "python -c " +
         shell_word(cat("import onnx.utils; onnx.utils.extract_model(", python_string(from), ", ", python_string(to),
                        ", ", python_list(cut.inputs), ", ", python_list(cut.tensors), ", check_model=False)"));
}

}  // namespace onnxfit
