#include "verify/branches.h"

#include <algorithm>
#include <ranges>

#include "opset/respell.h"
#include "verify/copier.h"
#include "verify/diagnose.h"
#include "verify/dry_run.h"

namespace onnxfit::verify {
namespace {

constexpr std::string_view kTallyName = "#branches";

const Graph* branch_of(const Node& node, bool way) {
  const auto* graph = node.get<GraphPtr>(way ? "then_branch" : "else_branch");
  return graph ? graph->get() : nullptr;
}

bool is_whole_if(const Node& node) {
  return node.is("If") && node.input(0) && node.output() && branch_of(node, true) && branch_of(node, false);
}

/// Whether it is an If, or has one inside, and can be given one more output.
bool leads_to_branches(const Node& node) {
  const bool repeats = node.is("Loop") || (node.is("Scan") && node.opset >= 9);
  if (!repeats) return is_whole_if(node);
  return std::ranges::any_of(node.subgraphs(),
                             [](const Graph* body) { return std::ranges::any_of(body->nodes(), leads_to_branches); });
}

bool same_value(const Value* a, const Value* b) {
  if (!a || !b) return a == b;
  if (!a->is_stored() || !b->is_stored() || !a->facts.constant || !b->facts.constant) return a->name == b->name;
  return *a->facts.constant == *b->facts.constant;
}

bool same_graph(const Graph& a, const Graph& b) {
  const auto same_attribute = [](const Attribute& x, const Attribute& y) {
    if (!x.as<GraphPtr>() || !y.as<GraphPtr>()) return x == y;
    return x.name == y.name && same_graph(**x.as<GraphPtr>(), **y.as<GraphPtr>());
  };
  const auto same_node = [&](const Node& x, const Node& y) {
    return x.op == y.op && std::ranges::equal(x.inputs(), y.inputs(), same_value) &&
           std::ranges::equal(x.outputs(), y.outputs(), same_value) &&
           std::ranges::equal(x.attributes, y.attributes, same_attribute);
  };
  return std::ranges::equal(a.nodes(), b.nodes(), same_node) &&
         std::ranges::equal(a.outputs(), b.outputs(), same_value);
}

bool lies_in(const Graph* graph, const Graph& outer) {
  while (graph && graph != &outer) graph = graph->owner ? &graph->owner->graph() : nullptr;
  return graph != nullptr;
}

/// Whether the branch is the only reader of something that a rule had a hand in.
bool hides_a_rewrite(const Graph& branch) {
  const auto is_read_within = [&](const Use& use) { return lies_in(&use.node->graph(), branch); };
  return std::ranges::any_of(reads(*branch.owner), [&](const Value* value) {
    return std::ranges::all_of(value->uses(), is_read_within) && !rule_behind(*value).empty();
  });
}

}  // namespace

bool is_ruled_out(const std::vector<Branch>& branches, std::size_t index, const Decisions& decisions) {
  const Branch& branch = branches[index];
  const auto decision = decisions.find(branch.node);
  const std::optional<bool> way =
      decision != decisions.end() ? decision->second : decided(branch.node->input(0)->facts);
  return way == !branch.way || (branch.outer && is_ruled_out(branches, *branch.outer, decisions));
}

BranchWatch::BranchWatch(Part part, const Model& other, const Decisions& decisions,
                         const std::vector<Note>& assumptions, bool only_new)
    : part_(std::move(part)) {
  for (const Node& node : std::as_const(*part_.model->graph).nodes()) {
    const std::size_t before = branches_.size();
    if (!part_.left_out.contains(&node)) add_branches(node, std::nullopt);
    if (node.is("If") && branches_.size() == before + 2) plain_.insert(&node);
  }
  if (branches_.empty()) return;

  std::unordered_multimap<std::string_view, const Node*> twins;
  for_each_node(std::as_const(*other.graph), [&](const Node& node) {
    if (is_whole_if(node)) twins.emplace(node.output()->name, &node);
  });
  const auto is_assumed = [&](const Value* value) {
    return value && std::ranges::count(assumptions, value->name, &Note::tensor) > 0;
  };
  for (std::size_t i = 0; i < branches_.size(); ++i) {
    Branch& branch = branches_[i];
    const auto [first, last] = twins.equal_range(branch.node->output()->name);
    branch.changed = hides_a_rewrite(*branch.graph) || std::none_of(first, last, [&](const auto& twin) {
                       const Graph& graph = *branch_of(*twin.second, branch.way);
                       return same_graph(*branch.graph, graph) && !hides_a_rewrite(graph);
                     });
    const bool assumed = is_assumed(branch.node->input(0)) || std::ranges::any_of(branch.node->outputs(), is_assumed);
    branch.wanted = !is_ruled_out(branches_, i, decisions) && (first == last ? !assumed : !only_new);
  }
  // In another opset, the same spelling can mean something else.
  const auto is_of_interest = [&](const Branch& branch) {
    return branch.wanted && (branch.changed || other.opset() != part_.model->opset());
  };
  if (std::ranges::none_of(branches_, is_of_interest)) branches_.clear();
}

void BranchWatch::add_branches(const Node& node, std::optional<std::size_t> outer) {
  if (!leads_to_branches(node)) return;
  for (const Graph* graph : node.subgraphs()) {
    std::optional<std::size_t> own = outer;
    if (node.is("If")) {
      own = branches_.size();
      branches_.push_back({&node, graph == branch_of(node, true), graph, outer});
    }
    for (const Node& inner : graph->nodes()) add_branches(inner, own);
  }
}

/// Has `copy` compute how often each branch ran within it, itself included.
Value* BranchWatch::add_tally(const Graph& source, Graph& copy, Graph& top, int opset) const {
  Ints own;
  for (const Branch& branch : branches_) own.push_back(branch.graph == &source ? 1 : 0);
  std::vector<Value*> terms = {&top.add_initializer(Tensor::of_ints(DataType::Float, {std::ssize(own)}, own))};
  auto twin = copy.nodes().begin();
  for (const Node& node : source.nodes()) {
    if (part_.left_out.contains(&node)) continue;
    Node& owner = *twin++;
    if (!leads_to_branches(node) || plain_.contains(&node)) continue;
    for (const Attribute& attribute : node.attributes) {
      const auto* graph = attribute.as<GraphPtr>();
      if (graph) add_tally(**graph, **owner.get<GraphPtr>(attribute.name), top, opset);
    }
    terms.push_back(&owner.add_output());
    if (node.is("If")) continue;
    for (const std::string name : {"scan_output_axes", "scan_output_directions"}) {
      if (!owner.get<Ints>(name)) continue;
      Ints longer = *owner.get<Ints>(name);
      longer.push_back(0);
      owner.set({name, longer});
    }
    terms.back() = add_op(copy, nullptr, "ReduceSum", {terms.back()}, {{"axes", Ints{0}}, {"keepdims", 0}});
    respell(*terms.back()->producer(), opset);
  }
  Value* tally = add_op(copy, nullptr, "Sum", terms);
  tally->declared = std::make_shared<Declaration>(Container::Tensor, DataType::Float, Shape{std::ssize(own)});
  copy.sink().set_input(copy.outputs().size(), tally);
  return tally;
}

void BranchWatch::start_probe() {
  part_.outputs.clear();
  NodeSet needed;
  const auto need = [&](const Value* value) {
    if (!part_.fed.contains(value->name)) needed.insert(value->producer());
  };
  for (const Node& node : std::views::reverse(std::as_const(*part_.model->graph).nodes())) {
    if (part_.left_out.contains(&node)) continue;
    if (plain_.contains(&node) && node.input(0)->kind() == Value::Kind::Computed) {
      part_.outputs.insert(node.input(0)->name);
      need(node.input(0));
    }
    if (needed.contains(&node) || (leads_to_branches(node) && !plain_.contains(&node))) {
      std::ranges::for_each(reads(node), need);
    } else {
      part_.left_out.insert(&node);
    }
  }
  probe_.emplace(part_,
                 [&](Graph& copy, int opset) { add_tally(*part_.model->graph, copy, copy, opset)->name = kTallyName; });
}

Taken BranchWatch::taken(const Data& inputs) {
  if (branches_.empty()) return {};
  if (!probe_) start_probe();
  RunResult result = probe_->run(inputs);
  if (!result.ok()) return {};
  result.outputs.insert(inputs.begin(), inputs.end());
  const TensorPtr tally = result.outputs.at(std::string(kTallyName)).tensor();
  Taken taken;
  for (std::size_t i = 0; i < branches_.size(); ++i) {
    const Branch& branch = branches_[i];
    bool ran = tally->real(i) > 0;
    if (plain_.contains(branch.node)) {
      const auto condition = result.outputs.find(branch.node->input(0)->name);
      const bool is_given = condition != result.outputs.end() && condition->second.tensor();
      ran = decided(is_given ? Facts::of(condition->second.tensor()) : branch.node->input(0)->facts) == branch.way;
    }
    if (ran) taken.insert(branch.graph);
  }
  return taken;
}

}  // namespace onnxfit::verify
