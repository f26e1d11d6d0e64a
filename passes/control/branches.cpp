// Doing without If.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/builder.h"
#include "rewrite/clone.h"

namespace onnxfit {
namespace {

Replacement if_constant(Builder& b, const Match& node) {
  const Graph* branch = branch_taken(node.node(), node.input(0).facts());
  if (!branch) decline("its condition is not known before the model runs");
  return b.inline_graph(*branch, {});
}

/// Whether the node may fail, or not end, on inputs that its branch was not meant for.
bool needs_its_condition(const Node& node) {
  const auto is_computed = [](const Value* x) { return x && !x->facts.constant; };
  const auto is_dynamic = [](const Value* x) { return x && !x->facts.dims(); };
  if (!is_inferred(node) || !node.subgraphs().empty() || is_random(node)) return true;
  if (std::ranges::any_of(node.inputs(), is_dynamic) || std::ranges::any_of(node.outputs(), is_dynamic)) return true;
  if (has_trait(node, kConverts | kCompares) || node.is("Add Sub Mul Where")) return false;
  // A later operand of integers is an index, a length or a divisor.
  return node.inputs().size() > 1 && !node.is("Concat") &&
         std::any_of(node.inputs().begin() + 1, node.inputs().end(),
                     [&](const Value* x) { return is_computed(x) && is_integer(x->facts.type); });
}

Replacement if_both(Builder& b, const Match& node) {
  if (!node.input(0).facts().from_data) return {};
  const auto run = [&](std::string_view name) {
    const Graph& branch = **node.node().get<GraphPtr>(name);
    if (const auto risky = std::ranges::find_if(branch.nodes(), needs_its_condition); risky != branch.nodes().end())
      decline(cat("its ", risky->op, " has dynamic sizes, or may fail where the other branch is meant to run"));
    return b.inline_graph(branch, {});
  };
  Vals results = run("then_branch");
  const Vals others = run("else_branch");
  const Val condition = b.reshape(node.input(0), {});
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].facts().dims() || results[i].facts().dims() != others.at(i).facts().dims())
      decline("its branches may give results of different shapes");
    results[i] = b.where(condition, results[i], others[i]);
  }
  b.warn("both-branches", "An If is replaced by a Where, so both of its branches always run.");
  return results;
}

}  // namespace

extern const Rule kIfConstant = {
    .name = "if-constant",
    .ops = "If",
    .simplifies = true,
    .summary = "Replaces an If whose condition never varies by the branch that it takes.",
    .details = R"(
PyTorch exports `squeeze(d)` as `If(Equal(size, 1), Squeeze, Identity)`. Analysis or `--shape` often settles that.
)",
    .rewrite = if_constant,
};

extern const Rule kIfBoth = {
    .name = "if-both",
    .ops = "If",
    .summary = "Runs both branches, and picks one's results.",
    .details = R"(
    If(c, then, else)  ->  Where(c, then, else)

All sizes must be static, and the results of the same shapes. Neither branch may have a subgraph, or index or divide by
computed integers, since the condition may be what keeps those valid.
)",
    .rewrite = if_both,
};

}  // namespace onnxfit
