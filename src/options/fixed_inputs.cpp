#include "options/fixed_inputs.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/analyse.h"
#include "graph/queries.h"
#include "rewrite/beliefs.h"
#include "rewrite/clone.h"
#include "rewrite/patch.h"
#include "rewrite/tidy.h"

namespace onnxfit {
namespace {

class Specialiser {
 public:
  explicit Specialiser(Model& model) : top_(*model.graph), opset_(model.opset()) {}

  void run() {
    for (Value* input : fed_inputs(top_)) {
      if (!input->facts.constant) continue;
      std::erase(top_.inputs, input);
      store(*input, top_, nullptr);
    }
    erase_orphans(std::exchange(released_, {}), top_, Reach::Model);
    fold(top_);
    assign_names(top_);
  }

 private:
  void fold(Graph& graph) {
    std::vector<Value*> outer = std::exchange(released_, {});
    for (Node& node : graph.nodes()) {
      if (!reads_affected(node)) continue;
      affected_.insert(node.outputs().begin(), node.outputs().end());
      const auto is_known = [](const Value* output) {
        return !output || (output->facts.constant && output->facts.container == Container::Tensor);
      };
      const Graph* taken = node.is("If") && node.input(0) ? branch_taken(node, node.input(0)->facts) : nullptr;
      const bool is_decided = taken && taken->outputs().size() == node.outputs().size();
      if (std::ranges::all_of(node.outputs(), is_known)) {
        for (Value* output : node.outputs()) {
          if (output) store(*output, graph, &node);
        }
        continue;
      }
      for (Graph* subgraph : node.subgraphs()) {
        if (is_decided && subgraph != taken) continue;
        fold(*subgraph);
        if (is_decided) take_branch(node, *subgraph);
      }
    }
    // Only now, so that the sweep cannot lose its place.
    erase_orphans(std::exchange(released_, std::move(outer)), graph, Reach::Model);
  }

  bool reads_affected(const Node& node) const {
    const auto is_affected = [&](const Value* value) { return value && affected_.contains(value); };
    return std::ranges::any_of(node.inputs(), is_affected) ||
           std::ranges::any_of(node.subgraphs(), [&](const Graph* subgraph) {
             return std::ranges::any_of(subgraph->outputs(), is_affected) ||
                    std::ranges::any_of(subgraph->nodes(), [&](const Node& inner) { return reads_affected(inner); });
           });
  }

  /// Puts an initializer in the place of a value whose elements are known. `producer` is null for an input.
  void store(Value& value, Graph& graph, Node* producer) {
    Value* stored = &graph.add_initializer(value.facts.constant);
    released_.push_back(stored);
    // Some backends take no initializer as an output.
    if (value.is_graph_output()) stored = &copy_of(*stored, graph, producer);
    hand_over(value, *stored);
  }

  /// Moves the branch's nodes ahead of the If, which is left without readers.
  void take_branch(Node& node, Graph& branch) {
    Graph& graph = node.graph();
    std::vector<Value*> results = branch.outputs();
    std::unordered_set<const Value*> spare;
    for (const Value* result : results) {
      if (result->producer() && &result->graph() == &branch) spare.insert(result);
    }
    // Its names were its own, and may be in use further on.
    for (Node& inner : branch.nodes()) std::ranges::for_each(inner.outputs(), [&](Value* value) { rename(value); });
    std::ranges::for_each(branch.initializers(), [&](Value* value) { rename(value); });
    branch.inputs.clear();
    graph.splice(node, branch);
    for (std::size_t i = 0; i < results.size(); ++i) {
      released_.push_back(results[i]);
      if (!node.output(i)) continue;
      hand_over(*node.output(i), spare.erase(results[i]) > 0 ? *results[i] : copy_of(*results[i], graph, &node));
    }
  }

  void rename(Value* value) {
    if (name_counts_.empty()) count_names(top_);
    if (value && name_counts_[value->name] > 1) value->name.clear();
  }

  void count_names(const Graph& graph) {
    for (const auto& [name, value] : index_values(graph)) ++name_counts_[name];
    for (const Node& node : graph.nodes()) {
      for (const Graph* subgraph : node.subgraphs()) count_names(*subgraph);
    }
  }

  Value& copy_of(Value& value, Graph& graph, Node* before) {
    Node* first = graph.nodes().empty() ? nullptr : &graph.nodes().front();
    Node& copy = graph.add_node("Identity", opset_, before ? before : first);
    copy.origin = before ? before->origin : -1;
    copy.set_inputs({&value});
    Value& result = copy.add_output();
    result.facts = value.facts;
    return result;
  }

  void hand_over(Value& old, Value& heir) {
    heir.name = std::exchange(old.name, "");
    heir.declared = old.declared;
    replace_uses(old, heir);
    affected_.insert(&heir);
    released_.insert(released_.end(), {&old, &heir});
  }

  Graph& top_;
  int opset_;
  std::unordered_set<const Value*> affected_;
  std::vector<Value*> released_;  // Those of the graph at hand that may have no readers left.
  std::unordered_map<std::string, int> name_counts_;
};

}  // namespace

void fold_fixed_inputs(Model& model) {
  doubt(model, {});  // No assumption is stated for what is folded here.
  analyse(model);
  Specialiser(model).run();
  believe(model);
}

}  // namespace onnxfit
