#include "passes/indexing/positions.h"

namespace onnxfit {
namespace {

Replacement gather_table(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  const Val x = inputs[0];
  const std::optional<Ints> dims = x.facts().dims();
  const std::optional<Ints> result = node.output().dims();
  if (!dims || !result || (node.op() != "Transpose" && node.op() != "Reshape" && !inputs[1].is_constant())) return {};
  const std::int64_t count = element_count(*dims).value_or(0);
  if (count == 0 || count > kMostPositions) return {};

  // The op itself tells where each element goes, if it is given their numbers.
  inputs[0] = b.constant(Tensor::of_ints(DataType::Int64, *dims, axes_from(0, count)));
  const Val moved = node.op() == "Reshape" ? inputs[0] : b.again(node, inputs)[0];
  if (!moved.is_constant()) return {};
  return b.gather(b.reshape(x, {count}), stored_positions(b, *result, moved.ints()), 0);
}

}  // namespace

extern const Rule kGatherTable = {
    .name = "gather-table",
    .ops = "GatherElements Reshape Transpose",
    .summary = "Rearranges a tensor of static shape with one Gather, by a stored table of positions.",
    .details = R"(
    Transpose(x[2, 3])  ->  Gather(Reshape(x, [6]), [[0, 3], [1, 4], [2, 5]])

For types that the op refuses. The tensor may have at most 2^20 elements.
)",
    .rewrite = gather_table,
};

}  // namespace onnxfit
