#include "passes/contrib/packed.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kLongestCommonBlock = 256;

Replacement nbits_blocks(Builder& b, const Match& node) {
  const std::int64_t block = node.integer("block_size");
  const std::int64_t bits = node.integer("bits", 4);
  const std::int64_t rows = node.integer("N");
  if (!node.input(2) || block <= kLongestCommonBlock || block % kLongestCommonBlock != 0) return {};
  if (node.input(4) || node.integer("weight_prepacked", 0) != 0) decline("its weights are in an order of their own");
  const std::int64_t blocks = (node.integer("K") - 1) / block + 1;
  const std::int64_t weight_bytes = node.input(1).tensor("its weights").size();
  if ((bits != 2 && bits != 4 && bits != 8) || rows < 1 || rows > weight_bytes || blocks < 1 ||
      weight_bytes / rows / blocks * 8 / bits != block) {
    decline("its weights are not of the size that its attributes give");
  }

  Ints parents((node.integer("K") - 1) / kLongestCommonBlock + 1);
  for (std::size_t i = 0; i < parents.size(); ++i)
    parents[i] = static_cast<std::int64_t>(i) * kLongestCommonBlock / block;
  const auto repeated = [&](Val x) {
    return b.merge(b.gather(b.reshape(x, {rows, blocks}), b.ints(parents), 1), 0, 2);
  };
  const Val parts =
      b.reshape(node.input(1), {rows, blocks * block / kLongestCommonBlock, kLongestCommonBlock * bits / 8});

  Vals inputs = node.inputs();
  inputs[1] = b.slice(parts, 1, 0, std::ssize(parents));
  inputs[2] = repeated(node.input(2));
  if (const Val zeros = node.input(3); zeros && is_float(zeros.type())) {
    inputs[3] = repeated(zeros);
  } else if (zeros) {
    const PackedRows packed(zeros.tensor("its zero points"), rows, blocks, bits, "zero points");
    const std::string bytes = pack(rows, std::ssize(parents), bits, true,
                                   [&](auto row, auto column) { return packed.at(row, parents[column]); });
    inputs[3] = b.constant(Tensor::of_bytes(DataType::UInt8, {std::ssize(bytes)}, bytes));
  }
  return b.again(node, inputs, {{"block_size", kLongestCommonBlock}});
}

}  // namespace

extern const Rule kNBitsBlocks = {
    .name = "nbits-blocks",
    .ops = "com.microsoft::MatMulNBits",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 6,
    .attributes = "K N accuracy_level bits block_size weight_prepacked",
    .summary = "Divides long blocks of quantized weights into blocks of 256, which share their scale and zero point.",
    .details = R"(
    MatMulNBits<block_size=512>(a, b, [s, t])  ->  MatMulNBits<block_size=256>(a, b, [s, s, t, t])

The weights stay as they are.
)",
    .rewrite = nbits_blocks,
};

}  // namespace onnxfit
