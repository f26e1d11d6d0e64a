#include "job/root_causes.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ops/traits.h"

namespace onnxfit {
namespace {

using Takers = std::unordered_map<Value*, const Node*>;

bool is_vague(const Facts& facts) { return facts.type == DataType::Undefined || !facts.shape || facts.sized_by_data; }

/// The values that are computed from the elements of the model's inputs, and not just from sizes.
std::unordered_set<const Value*> made_of_elements(const Graph& graph) {
  const std::vector<Value*> inputs = fed_inputs(graph);
  std::unordered_set<const Value*> found(inputs.begin(), inputs.end());
  for_each_node(graph, [&](const Node& node) {
    const auto is_found = [&](const Value* input) { return input && found.contains(input); };
    if (has_trait(node, kMeasures) || std::ranges::none_of(node.inputs(), is_found)) return;
    found.insert(node.outputs().begin(), node.outputs().end());
  });
  return found;
}

/// Notes `taker` for the size and for all whose elements go into it, unless an earlier node has taken them.
void take_size(Value* size, const Node* taker, Takers& takers) {
  for (std::vector<Value*> pending = {size}; !pending.empty();) {
    Value* value = pending.back();
    pending.pop_back();
    if (!value || !value->feeds_shape || !takers.emplace(value, taker).second) continue;
    const Node* producer = value->producer();
    if (producer && !has_trait(*producer, kMeasures))
      std::ranges::copy(producer->inputs(), std::back_inserter(pending));
  }
}

/// The values that decide a size only because a node takes one from the data, each with the first such node.
Takers sizes_from_data(const Graph& graph) {
  const std::unordered_set<const Value*> of_elements = made_of_elements(graph);
  Takers from_data;
  Takers from_sizes;
  for_each_node(graph, [&](const Node& node) {
    for (Value* size : size_operands(node))
      take_size(size, &node, size && of_elements.contains(size) ? from_data : from_sizes);
  });
  std::erase_if(from_data, [&](const auto& entry) { return from_sizes.contains(entry.first); });
  return from_data;
}

/// While it lives, the values count as deciding no size.
class AsPlainData {
 public:
  explicit AsPlainData(const Takers& values) : values_(values) { mark(false); }
  AsPlainData(const AsPlainData&) = delete;
  AsPlainData& operator=(const AsPlainData&) = delete;
  ~AsPlainData() { mark(true); }

 private:
  void mark(bool feeds_shape) {
    for (const auto& [value, taker] : values_) value->feeds_shape = feeds_shape;
  }

  const Takers& values_;
};

}  // namespace

std::vector<int> causes_upstream(const Model& model, const std::vector<Finding>& findings) {
  std::vector<int> causes(findings.size(), -1);
  std::unordered_multimap<const Node*, std::size_t> positions;
  for (std::size_t i = 0; i < findings.size(); ++i) positions.emplace(findings[i].node, i);
  std::unordered_map<const Value*, int> culprits;
  for_each_node(*model.graph, [&](const Node& node) {
    const auto vague =
        std::ranges::find_if(node.inputs(), [&](const Value* input) { return culprits.contains(input); });
    const int upstream = vague == node.inputs().end() ? -1 : culprits.at(*vague);
    int culprit = upstream;
    for (auto [at, end] = positions.equal_range(&node); at != end; ++at) {
      const Finding& finding = findings[at->second];
      if (upstream >= 0 && (finding.undecided || finding.dynamic_size)) {
        causes[at->second] = upstream;
      } else {
        culprit = node.origin;
      }
    }
    for (const Value* output : node.outputs()) {
      if (culprit >= 0 && output && is_vague(output->facts)) culprits.emplace(output, culprit);
    }
  });
  return causes;
}

std::vector<const Node*> causes_downstream(const Model& model, const std::vector<Finding>& findings,
                                           const Target& target) {
  std::vector<const Node*> causes(findings.size());
  const auto is_of_a_size = [](const Finding& finding) {
    return finding.node && std::ranges::any_of(finding.node->outputs(),
                                               [](const Value* output) { return output && output->feeds_shape; });
  };
  if (std::ranges::none_of(findings, is_of_a_size)) return causes;
  const Takers takers = sizes_from_data(*model.graph);
  const AsPlainData supposing(takers);
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const Node* node = findings[i].node;
    if (!node || findings[i].code == "invalid-node") continue;
    const auto taken = std::ranges::find_if(node->outputs(), [&](Value* output) { return takers.contains(output); });
    if (taken == node->outputs().end()) continue;
    if (std::ranges::count(review(*node, target), findings[i].code, &Finding::code) == 0) causes[i] = takers.at(*taken);
  }
  return causes;
}

}  // namespace onnxfit
