#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement gather_scalar_index(Builder& b, const Match& node) {
  const Val data = node.input(0);
  const Val index = node.input(1);
  if (index.rank() != 0) return {};
  const int axis = data.axis(node.integer("axis"));
  return b.squeeze(b.gather(data, b.unsqueeze(index, {0}), axis), {axis});
}

}  // namespace

extern const Rule kGatherScalarIndex = {
    .name = "gather-scalar-index",
    .ops = "Gather",
    .summary = "Gathers by a list of one index, for a backend that takes no scalar there.",
    .details = R"(
    Gather(x, 0, axis=1)  ->  Squeeze(Gather(x, [0], axis=1), [1])
)",
    .rewrite = gather_scalar_index,
};

}  // namespace onnxfit
