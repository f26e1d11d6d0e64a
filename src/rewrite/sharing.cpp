#include <algorithm>
#include <tuple>

#include "graph/key.h"
#include "ops/traits.h"
#include "rewrite/patch.h"
#include "rewrite/tidy.h"
#include "support/hash_table.h"
#include "target/legality.h"

namespace onnxfit {
namespace {

/// A limit may look at all readers of a constant for each one of them, and a further copy of a small one costs little.
bool is_crowded(const Value& constant) {
  return constant.uses().size() >= 128 && constant.facts.constant->byte_size() <= 4096;
}

void share_constants(Graph& graph, const Target& target, Sharing sharing) {
  HashMap<std::string, Value*> first;
  Key key;
  for (Value* value : graph.initializers()) {
    const bool ours = value->name.empty();
    if (!ours && (sharing == Sharing::Ours || value->is_graph_output())) continue;
    const Tensor& tensor = *value->facts.constant;
    if (!value->uses().empty()) {
      key.clear();
      key.add_tensor(tensor);
      const auto [entry, is_new] = first.try_emplace(key.bytes(), value);
      // The key of a large tensor in memory is only a hash.
      if (is_new || (!tensor.span() && !tensor.recipe() && tensor != *entry->second->facts.constant)) continue;
      if (ours && is_crowded(*entry->second)) entry->second = value;
      if (entry->second == value || !can_stand_for(*entry->second, *value, target)) continue;
      replace_uses(*value, *entry->second);
    }
    graph.erase(*value);
  }
}

/// Finds, for each node in turn, an earlier one that computes the same.
class Twins {
 public:
  explicit Twins(Sharing sharing) : sharing_(sharing) {}

  Node* find(Node& node) {
    if (!is_candidate(node)) return nullptr;
    const Facts& facts = node.output()->facts;
    if (sharing_ == Sharing::All && facts.elements && node.outputs().size() == 1) {
      std::size_t hash = facts.elements->size();
      for (const Dim& size : *facts.elements) hash = 31 * hash + size.hash();
      return first_of(by_sizes_[hash], node, [&](const Node* earlier) {
        const Facts& other = earlier->output()->facts;
        return other.type == facts.type && other.shape == facts.shape && other.elements == facts.elements &&
               other.from_data == facts.from_data;
      });
    }
    return first_of(by_inputs_[{node.op.id(), node.opset, node.inputs()}], node, [&](const Node* earlier) {
      return earlier->attributes == node.attributes && earlier->outputs().size() == node.outputs().size();
    });
  }

 private:
  bool is_candidate(const Node& node) const {
    if (sharing_ == Sharing::Ours && ((node.made_by.empty() && !node.is("Shape")) || node.outputs().size() != 1))
      return false;
    // Backends fuse each quantized layer with a pair of its own, and an unknown op may have a state.
    if (sharing_ == Sharing::All && (node.is("QuantizeLinear DequantizeLinear") || !is_inferred(node) || node.opaque))
      return false;
    return node.output() && std::ranges::count(node.outputs(), nullptr) == 0 && !is_random(node);
  }

  static Node* first_of(std::vector<Node*>& alike, Node& node, const auto& is_twin) {
    if (const auto twin = std::ranges::find_if(alike, is_twin); twin != alike.end()) return *twin;
    alike.push_back(&node);
    return nullptr;
  }

  Sharing sharing_;
  HashMap<std::tuple<std::size_t, int, std::vector<Value*>>, std::vector<Node*>> by_inputs_;
  HashMap<std::size_t, std::vector<Node*>> by_sizes_;  // Those that give sizes, by a hash of the symbols.
};

void share_nodes(Graph& graph, const Target& target, Sharing sharing, std::vector<int>& erased) {
  Twins twins(sharing);
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    const Node* twin = twins.find(node);
    if (!twin || (sharing == Sharing::Ours && (node.made_by.empty() || !node.output()->name.empty()))) continue;
    for (std::size_t i = 0; i < node.outputs().size(); ++i) {
      Value& duplicate = *node.output(i);
      Value& kept = *twin->output(i);
      if (duplicate.is_graph_output() || !can_stand_for(kept, duplicate, target)) continue;
      replace_uses(duplicate, kept);
      if (!kept.promised.within(duplicate.promised)) kept.outdate();
      kept.promised = kept.promised.intersect(duplicate.promised);
    }
    if (!is_unused(node)) continue;
    erased.push_back(node.origin);
    graph.erase(node);
  }
}

}  // namespace

bool can_stand_for(Value& heir, Value& old, const Target& target) {
  const std::vector<Use> moved(old.uses().begin(), old.uses().end());
  std::vector<const Node*> affected;
  affected.reserve(moved.size() + 2);
  for (const Use& use : moved) affected.push_back(use.node);
  if (heir.uses().size() == 1) affected.push_back(heir.uses().front().node);  // Any others share it already.
  if (heir.producer()) affected.push_back(heir.producer());
  std::erase_if(affected, [](const Node* node) { return !node->op; });  // These only hold a graph's results.
  const auto count_minded = [&] {
    return std::ranges::count_if(affected, [&](const Node* node) {
      return std::ranges::any_of(review(*node, target),
                                 [](const Finding& each) { return !each.warning || each.avoided; });
    });
  };
  replace_uses(old, heir);
  const auto minded = count_minded();
  for (const Use& use : moved) use.node->set_input(use.index, &old);
  return minded == 0 || minded <= count_minded();
}

std::vector<int> share_duplicates(Graph& graph, const Target& target, Sharing sharing) {
  std::vector<int> erased;
  share_constants(graph, target, sharing);
  share_nodes(graph, target, sharing, erased);
  for (Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs())
      std::ranges::copy(share_duplicates(*subgraph, target, sharing), std::back_inserter(erased));
  }
  return erased;
}

}  // namespace onnxfit
