#include "pipeline/stand_ins.h"

#include <set>

#include "opset/schema.h"
#include "passes/rules.h"
#include "rewrite/fit.h"
#include "support/text.h"
#include "verify/verify.h"

namespace onnxfit {

Verification verify_with_stand_ins(const Model& original, const Model& result, const VerifyOptions& options,
                                   const std::vector<Note>& assumptions) {
  std::set<std::string_view> plugins;
  for_each_node(std::as_const(*result.graph), [&](const Node& node) {
    if (node.op.domain().empty() && !op_exists(node.op)) plugins.insert(node.op.name());
  });
  for_each_node(std::as_const(*original.graph), [&](const Node& node) { plugins.erase(node.op.name()); });
  if (plugins.empty()) return verify_models(original, result, options, assumptions);

  constexpr int kFirstOpsetWithScatter = 11;
  const Target standard = Target::find(cat("opset-", std::max(result.opset(), kFirstOpsetWithScatter)));
  Fitted modelled = fit([&] { return clone(result); }, standard, all_rules(), {});
  if (!modelled.obstacles.empty()) return verify_models(original, result, options, assumptions);
  modelled.model.path.clear();
  Verification verdict = verify_models(original, modelled.model, options, assumptions);
  verdict.message += cat("; standard ops stood in for ", join(plugins));
  return verdict;
}

}  // namespace onnxfit
