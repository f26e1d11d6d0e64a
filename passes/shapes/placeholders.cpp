#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement drop_placeholders(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  const bool empty_sizes = node.op() == "Resize" && node.input(3) && node.input(3).facts().dims() == Ints{0};
  if (empty_sizes) inputs.pop_back();
  const std::vector<Value*>& written = node.original().inputs();
  const bool empty_name = !written.empty() && !written.back() && node.node().subgraphs().empty();
  return empty_sizes || empty_name ? b.again(node, inputs) : Vals{};  // The builder writes no trailing empty names.
}

}  // namespace

extern const Rule kDropPlaceholders = {
    .name = "drop-placeholders",
    .ops = "*",
    .summary = "Leaves off trailing inputs that only stand for nothing.",
    .details = R"(
    Conv(x, w, "")              ->  Conv(x, w)
    Resize(x, roi, scales, [])  ->  Resize(x, roi, scales)
)",
    .rewrite = drop_placeholders,
};

}  // namespace onnxfit
