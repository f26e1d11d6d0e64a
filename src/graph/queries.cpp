#include "graph/queries.h"

namespace onnxfit {

std::int64_t count_nodes(const Graph& graph) {
  std::int64_t count = 0;
  for_each_node(graph, [&](const Node&) { ++count; });
  return count;
}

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

}  // namespace onnxfit
