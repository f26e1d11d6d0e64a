#include "rewrite/builder.h"
#include "rewrite/clone.h"

namespace onnxfit {
namespace {

Replacement if_constant(Builder& b, const Match& node) {
  const Graph* branch = branch_taken(node.node(), node.input(0).facts());
  if (!branch) decline("its condition is not known before the model runs");
  return b.inline_graph(*branch, {});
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

}  // namespace onnxfit
