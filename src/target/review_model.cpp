#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "analysis/analyse.h"
#include "opset/functions.h"
#include "support/text.h"
#include "target/findings.h"

namespace onnxfit {
namespace {

/// A few functions that each call the next twice stand for more nodes than fit in memory.
constexpr std::size_t kMostNodesInBodies = 1 << 20;

/// Converters to float16 change what the file declares, and leave a Cast or a constant as it was.
std::vector<Finding> stale_types(const Node& node) {
  std::vector<Finding> findings;
  for (const Value* value : node.outputs()) {
    if (!value || !value->declared || value->declared->type == value->facts.type) continue;
    if (!is_float(value->declared->type) || !is_float(value->facts.type)) continue;
    findings.push_back({.code = "declared-type",
                        .message = cat("The file declares ", value->declared->type, " for a result of ", node.op,
                                       " that is ", value->facts.type, "."),
                        .node = &node});
  }
  return findings;
}

class ModelReview {
 public:
  ModelReview(Model& model, const Target& target) : model_(model), target_(target), table_(target.table()) {}

  std::vector<Finding> run() {
    analyse(model_, [this](Node& node) { examine(node); });
    std::vector<Finding> findings = review_frame(model_, target_);
    for_each_node(std::as_const(*model_.graph), [&](const Node& node) {
      std::vector<Finding> own = findings_of(node);
      if (own.empty()) own = stale_types(node);
      std::ranges::move(own, std::back_inserter(findings));
    });
    return findings;
  }

 private:
  bool is_exempt(const Node& node) const { return is_allowed(node, table_) || is_custom_plugin(node, table_); }

  /// A backend prefers an op of its own to a function of that name.
  bool is_call(const Node& node) const {
    return find_function(model_, node) && !target_.has_op(node.op) && !is_exempt(node);
  }

  void examine(Node& node) {
    if (std::optional<std::string> fault = infer_again(node)) faults_.emplace(&node, std::move(*fault));
    // `infer` has been through these, but has kept their faults to itself.
    for (Graph* subgraph : node.subgraphs()) {
      for (Node& inner : subgraph->nodes()) examine(inner);
    }
    if (is_call(node)) examine_body(node);
  }

  void examine_body(Node& call) {
    FunctionBody body = nodes_in_bodies_ < kMostNodesInBodies
                            ? local_function_body(model_, call)
                            : FunctionBody{.reason = "the model's functions expand to too many nodes"};
    if (!body.graph) {
      faults_.emplace(&call, std::move(body.reason));
      return;
    }
    nodes_in_bodies_ += body.graph->nodes().size();
    for (Node& node : body.graph->nodes()) examine(node);
    for (std::size_t i = 0; i < body.graph->outputs().size(); ++i) {
      if (call.output(i) && body.graph->outputs()[i]) call.output(i)->set_facts(body.graph->outputs()[i]->facts);
    }
    call.analysed = false;  // These facts are not what `infer` makes of it.
    bodies_.emplace(&call, std::move(body.graph));
  }

  std::vector<Finding> findings_of(const Node& node) const {
    std::vector<Finding> findings = is_call(node) ? findings_of_call(node) : review(node, target_);
    const auto fault = faults_.find(&node);
    if (fault != faults_.end() && !is_exempt(node) &&
        std::ranges::count(findings, "invalid-node", &Finding::code) == 0) {
      findings.insert(findings.begin(), invalid_node(node, fault->second));
    }
    return findings;
  }

  std::vector<Finding> findings_of_call(const Node& call) const {
    std::vector<Finding> findings;
    if (!table_.takes(Feature::Functions)) findings.push_back(feature_finding(Feature::Functions, table_));
    if (const auto body = bodies_.find(&call); body != bodies_.end()) {
      mark_shape_values(*body->second);
      for_each_node(std::as_const(*body->second), [&](const Node& node) {
        for (Finding& finding : findings_of(node)) {
          finding.value = nullptr;
          add_finding(findings, std::move(finding));
        }
      });
    }
    for (Finding& finding : findings) finding.node = &call;
    return findings;
  }

  Model& model_;
  const Target& target_;
  const Table& table_;
  std::unordered_map<const Node*, std::string> faults_;
  std::unordered_map<const Node*, std::unique_ptr<Graph>> bodies_;
  std::size_t nodes_in_bodies_ = 0;
};

}  // namespace

std::vector<Finding> review_model(Model& model, const Target& target) {
  forget_analysis(*model.graph);
  return review_model_again(model, target);
}

std::vector<Finding> review_model_again(Model& model, const Target& target) { return ModelReview(model, target).run(); }

}  // namespace onnxfit
