#include <algorithm>
#include <ranges>

#include "passes/indexing/positions.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostMoves = 8;
constexpr std::int64_t kLongestVector = 64;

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

/// Whether it rearranges its first input in a way that is known beforehand.
bool is_fixed_move(const Node* step) {
  const auto is_fixed = [](const Value* input) { return !input || input->facts.constant; };
  return step && step->is("Flatten Gather Reshape Slice Squeeze Transpose Unsqueeze") &&
         std::ranges::all_of(step->inputs() | std::views::drop(1), is_fixed);
}

Replacement gather_vector(Builder& b, const Match& node) {
  if (node.output().rank().value_or(2) > 1) return {};
  std::vector<const Node*> moves = {&node.node()};
  Val source = node.input(0);
  while (source.facts().rank() > 1 && moves.size() < kMostMoves && is_fixed_move(source.value()->producer())) {
    moves.push_back(source.value()->producer());
    source = b.val(moves.back()->input(0));
  }
  if (moves.size() == 1 || !is_fixed_move(moves[0]) || source.facts().rank() != 1) return {};
  const std::int64_t length = source.dim(0).value().value_or(0);
  if (length == 0 || length > kLongestVector) return {};

  Val positions = b.iota(length);
  for (const Node* move : moves | std::views::reverse) {
    const Match step(b, *move);
    Vals inputs = step.inputs();
    inputs[0] = positions;
    positions = b.again(step, inputs)[0];
  }
  return positions.is_constant() ? b.gather(source, positions, 0) : Replacement{};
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

extern const Rule kGatherVector = {
    .name = "gather-vector",
    .ops = "Gather Reshape Squeeze",
    .summary = "Shuffles a short vector with one Gather, where the model goes through a matrix.",
    .details = R"(
    Reshape(Transpose(Slice<reversed>(Reshape(pads[4], [-1, 2]))), [-1])  ->  Gather(pads, [2, 0, 3, 1])

PyTorch brings the amounts of `F.pad` into ONNX's order so, and some backends compute sizes from vectors only.
)",
    .rewrite = gather_vector,
};

}  // namespace onnxfit
