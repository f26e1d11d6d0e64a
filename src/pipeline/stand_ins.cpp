#include "pipeline/stand_ins.h"

#include <algorithm>
#include <set>

#include "graph/queries.h"
#include "job/rule_notes.h"
#include "opset/schema.h"
#include "passes/rules.h"
#include "rewrite/fit.h"
#include "support/text.h"
#include "user_rules/expansion.h"
#include "verify/verify.h"

namespace onnxfit {
namespace {

/// Values pair up by name. So if the target made some take a longer one, this is a copy in which they have the
/// original's.
std::optional<Model> with_original_names(const Model& original, const Model& result) {
  const auto is_lengthened = [](const Node& node) {
    return node.output() && node.output()->name.ends_with("quantized_");
  };
  if (std::ranges::none_of(result.graph->nodes(), is_lengthened)) return std::nullopt;
  Model copy = clone(result);
  copy.path.clear();
  const auto before = index_values(*original.graph);
  const auto after = index_values(*result.graph);
  for (Node& node : copy.graph->nodes()) {
    if (!is_lengthened(node) || before.contains(node.output()->name)) continue;
    const std::string name = node.output()->name.substr(0, node.output()->name.size() - 1);
    if (!after.contains(name)) node.output()->name = name;
  }
  return copy;
}

}  // namespace

Verification verify_with_definitions(const Model& original, const Model& result, const UserRules& rules,
                                     const VerifyOptions& options, std::vector<Note> assumptions,
                                     std::span<const Model> parts) {
  // It asks nothing of the inputs, which any other assumption would narrow.
  std::erase_if(assumptions, [](const Note& assumption) { return assumption.code == kTrustedDefinition; });
  // Values pair up by name, so those of the two bodies must differ in theirs.
  std::set<std::string_view> ops;
  const std::optional<Model> first = expand_definitions(original, rules, "#defined", ops);
  const std::optional<Model> second = expand_definitions(result, rules, "#kept", ops);
  if (second) parts = {};
  Verification verdict =
      verify_models(first ? *first : original, second ? *second : result, options, assumptions, parts, !ops.empty());
  if (ops.empty()) return verdict;
  verdict.message += cat("; your definition stood in for ", join(ops));
  if (verdict.status == Verification::Status::Partial)
    verdict.message += ", and only --data with expected outputs can test that";
  return verdict;
}

Verification verify_with_stand_ins(const Model& original, const Model& written, const UserRules& rules,
                                   const VerifyOptions& options, const std::vector<Note>& assumptions) {
  const std::optional<Model> renamed = with_original_names(original, written);
  const Model& result = renamed ? *renamed : written;
  std::set<std::string_view> plugins;
  for_each_node(std::as_const(*result.graph), [&](const Node& node) {
    if (node.op.domain().empty() && !op_exists(node.op) && !rules.is_on_trust(node.op)) plugins.insert(node.op.name());
  });
  for_each_node(std::as_const(*original.graph), [&](const Node& node) { plugins.erase(node.op.name()); });
  if (plugins.empty()) return verify_with_definitions(original, result, rules, options, assumptions);

  constexpr int kFirstOpsetWithScatter = 11;
  const Target standard = Target::find(cat("opset-", std::max(result.opset(), kFirstOpsetWithScatter)));
  Fitted modelled = fit([&] { return clone(result); }, standard, all_rules(), {});
  if (!modelled.obstacles.empty()) return verify_with_definitions(original, result, rules, options, assumptions);
  modelled.model.path.clear();
  Verification verdict = verify_with_definitions(original, modelled.model, rules, options, assumptions);
  verdict.message += cat("; standard ops stood in for ", join(plugins));
  return verdict;
}

}  // namespace onnxfit
