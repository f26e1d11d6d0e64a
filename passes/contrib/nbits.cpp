// Weights of a few bits, which share a scale in blocks.
#include <array>
#include <cmath>
#include <cstring>

#include "passes/contrib/packed.h"
#include "passes/layers/layout.h"

namespace onnxfit {
namespace {

template <typename Number>
Val float_matrix(Builder& b, DataType type, std::int64_t rows, std::int64_t columns, const Number& number) {
  std::string bytes(rows * columns * sizeof(float), '\0');
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    const auto element = static_cast<float>(number(i / columns, i % columns));
    std::memcpy(&bytes[i * sizeof(float)], &element, sizeof(float));
  }
  const TensorPtr floats = Tensor::of_bytes(DataType::Float, {rows, columns}, std::move(bytes));
  return b.constant(type == DataType::Float ? floats : floats->cast(type));
}

void warn_of_floats(Builder& b, std::int64_t bits) {
  b.warn("quantization-lost", cat("Weights of ", bits, " bits are stored as floats. Their numbers are kept, but the ",
                                  "file and the memory that the model needs grow several times."));
}

/// The weights of a MatMulNBits as the [depth, width] matrix that they stand for.
class BlockWeights {
 public:
  explicit BlockWeights(const Match& node)
      : depth(node.integer("K")),
        width(node.integer("N")),
        bits(node.integer("bits", 4)),
        block(std::clamp<std::int64_t>(node.integer("block_size"), 1, Builder::kEnd)),
        blocks((std::clamp<std::int64_t>(depth, 0, Builder::kEnd) + block - 1) / block),
        levels_(node.input(1).tensor("its weights"), width, blocks * block, bits, "weights"),
        scales_(node.input(2).tensor("its scales").reals()),
        zeros_(width * blocks, middle()) {
    if (const Val zeros = node.input(3); zeros && is_float(zeros.type())) {
      zeros_ = zeros.tensor("its zero points").reals();
    } else if (zeros) {
      const PackedRows packed(zeros.tensor("its zero points"), width, blocks, bits, "zero points");
      for (std::int64_t i = 0; i < width * blocks; ++i) zeros_[i] = packed.at(i / blocks, i % blocks);
    }
    if (std::ssize(scales_) != width * blocks || zeros_.size() != scales_.size()) {
      decline("it does not have a scale and a zero point for each block");
    }
  }

  /// These count from the middle of the range, as a signed type holds them.
  int level(std::int64_t row, std::int64_t column) const { return levels_.at(column, row) - middle(); }
  double zero(std::int64_t group, std::int64_t column) const { return zeros_[column * blocks + group] - middle(); }
  double scale(std::int64_t group, std::int64_t column) const { return scales_[column * blocks + group]; }
  bool is_symmetric() const { return std::ranges::count(zeros_, middle()) == std::ssize(zeros_); }

  std::int64_t depth, width, bits, block, blocks;

 private:
  int middle() const { return 1 << (bits - 1); }

  PackedRows levels_;
  std::vector<double> scales_;
  std::vector<double> zeros_;
};

/// The block of each row of the weights.
Ints groups_of(const Match& node, const BlockWeights& w) {
  Ints groups = axes_from(0, w.depth);
  for (std::int64_t& group : groups) group /= w.block;
  if (!node.input(4)) return groups;
  groups = node.input(4).ints("its g_idx");
  const auto exists = [&](std::int64_t group) { return group >= 0 && group < w.blocks; };
  if (std::ssize(groups) < w.depth || !std::ranges::all_of(groups, exists)) decline("its g_idx names no blocks");
  return groups;
}

/// Empty unless the target takes such a DequantizeLinear as it is.
template <typename Level, typename Scale>
Val signed_blocks(Builder& b, const BlockWeights& w, DataType type, const Level& level, const Scale& scale) {
  constexpr int kBlocksFrom = 21;
  const DataType storage = w.bits == 8 ? DataType::Int8 : DataType::Int4;
  if (!b.stores(storage) || b.opset() < kBlocksFrom) return {};
  const Val levels = b.constant(
      Tensor::of_bytes(storage, {w.depth, w.width}, pack(w.depth, w.width, bit_width(storage), false, level)));
  const Val weights = b.unfolded("DequantizeLinear", {levels, float_matrix(b, type, w.blocks, w.width, scale)},
                                 {{"axis", 0}, {"block_size", w.block}});
  return b.accepts(weights) ? weights : Val();
}

/// The product with weights that stay quantized, or else empty.
Val quantized_product(Builder& b, Val x, const BlockWeights& w) {
  const DataType type = x.type();
  if (w.is_symmetric()) {
    const Val weights = signed_blocks(
        b, w, type, [&](auto row, auto column) { return w.level(row, column); },
        [&](auto group, auto column) { return w.scale(group, column); });
    if (weights) return b.matmul(x, weights);
  }
  // With positive scales and no zero points, each block is off by a constant. -1 - level cannot overflow.
  const auto level = [&](auto row, auto column) {
    const double scale = w.scale(row / w.block, column);
    return scale > 0 ? w.level(row, column) : scale < 0 ? -1 - w.level(row, column) : 0;
  };
  const auto scale = [&](auto group, auto column) {
    return w.scale(group, column) == 0 ? 1 : std::abs(w.scale(group, column));
  };
  const auto offset = [&](auto group, auto column) {
    return -w.scale(group, column) * (w.zero(group, column) + (w.scale(group, column) < 0 ? 1 : 0));
  };
  const Val weights = signed_blocks(b, w, type, level, scale);
  if (!weights) return {};
  const Val whole = padded(b, x, -1, 0, w.blocks * w.block - w.depth, 0);
  const Val sums =
      b.reduce("ReduceSum", b.reshape(whole, {b.dims(x, 0, x.rank() - 1), w.blocks, w.block}), {-1}, false);
  return b.matmul(x, weights) + b.matmul(sums, float_matrix(b, type, w.blocks, w.width, offset));
}

Replacement matmul_nbits(Builder& b, const Match& node) {
  if (node.integer("weight_prepacked", 0) != 0) decline("its weights are in an order of their own");
  const Val x = node.input(0);
  const BlockWeights w(node);
  Val y = node.input(4) ? Val() : quantized_product(b, x, w);
  if (!y) {
    warn_of_floats(b, w.bits);
    const Ints groups = groups_of(node, w);
    y = b.matmul(x, float_matrix(b, x.type(), w.depth, w.width, [&](auto row, auto column) {
                   return (w.level(row, column) - w.zero(groups[row], column)) * w.scale(groups[row], column);
                 }));
  }
  return node.input(5) ? y + node.input(5) : y;
}

/// What each code of bitsandbytes' two types stands for.
double bnb4_level(bool normal, int code) {
  static constexpr std::array kNormal = {-1.0,        -0.69619280, -0.52507305, -0.39491749, -0.28444138, -0.18477343,
                                         -0.09105004, 0.0,         0.07958030,  0.16093020,  0.24611230,  0.33791524,
                                         0.44070983,  0.56261700,  0.72295684,  1.0};
  static constexpr std::array kTwelfths = {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0};
  return normal ? kNormal[code] : kTwelfths[code % 8] / (code < 8 ? 12 : -12);
}

Replacement matmul_bnb4(Builder& b, const Match& node) {
  const std::int64_t depth = node.integer("K");
  const std::int64_t width = node.integer("N");
  const std::int64_t block = node.integer("block_size");
  const std::int64_t kind = node.integer("quant_type");
  const std::int64_t count = element_count({depth, width}).value_or(0);
  const PackedRows codes(node.input(1).tensor("its weights"), 1, count, 4, "weights");
  const std::vector<double> scales = node.input(2).tensor("its scales").reals();
  if (block < 1 || std::ssize(scales) != (count - 1) / block + 1) decline("it does not have a scale for each block");
  if ((kind != 0 && kind != 1) || node.integer("transB", 1) == 0) decline("its quant_type or its transB is not known");
  warn_of_floats(b, 4);
  return b.matmul(node.input(0), float_matrix(b, node.input(0).type(), depth, width, [&](auto row, auto column) {
                    const std::int64_t at = column * depth + row;
                    return bnb4_level(kind == 1, codes.at(0, at ^ 1)) * scales[at / block];  // High bits come first.
                  }));
}

/// Numbers that are packed along the last axis, as bytes.
Val as_bytes(Builder& b, Val x) {
  if (x.type() == DataType::UInt8) return x;
  const Tensor& nibbles = x.tensor("its table");
  Ints dims = nibbles.dims();
  if (bit_width(x.type()) != 4 || x.type() == DataType::Float4E2M1) decline(cat("its table holds ", x.type()));
  const std::int64_t columns = x.size(-1);
  const PackedRows numbers(nibbles, 1, nibbles.size(), 4, "elements");
  dims.back() = (columns + 1) / 2;
  if (columns % 2 == 0) return b.constant(Tensor::of_bytes(DataType::UInt8, dims, std::string(nibbles.bytes())));
  const auto number = [&](auto row, auto column) { return numbers.at(0, row * columns + column); };
  return b.constant(Tensor::of_bytes(DataType::UInt8, dims, pack(nibbles.size() / columns, columns, 4, true, number)));
}

/// As int32. A backend that gathers no bytes widens the table itself, so the file stays as small.
Val gather_bytes(Builder& b, Val table, Val indices, int axis) {
  const Val bytes = b.unfolded("Gather", {table, indices}, {{"axis", axis}});
  if (b.accepts(bytes)) return b.cast(bytes, DataType::Int32);
  return b.gather(b.unfolded("Cast", {table}, {{"to", DataType::Int32}}), indices, axis);
}

Replacement gather_blocks(Builder& b, const Match& node) {
  const Val table = node.input(0);
  const Val indices = node.input(1);
  const Val scales = node.input(2);
  const int axis = table.axis(node.integer("gather_axis", 0));
  if (table.axis(node.integer("quantize_axis", 1)) != table.rank() - 1 || axis == table.rank() - 1) {
    decline("its blocks do not lie along the last axis, or it gathers along that");
  }
  const bool in_bytes = table.type() == DataType::UInt8;
  const std::int64_t bits = in_bytes ? node.integer("bits", 4) : 4;
  const std::int64_t block = node.integer("block_size", 128);
  if ((bits != 2 && bits != 4 && bits != 8) || block < 1) decline("its bits or its block_size are out of range");

  const Val numbers_in_byte = float_matrix(b, scales.type(), 256, 8 / bits, [&](auto byte, auto place) {
    const std::int64_t number = (byte >> place * bits) % (1 << bits);
    return table.type() == DataType::Int4 && number > 7 ? number - 16 : number;
  });
  const auto unpacked_rows = [&](Val packed) {
    const Val numbers = b.gather(numbers_in_byte, gather_bytes(b, as_bytes(b, packed), indices, axis), 0);
    return b.merge(numbers, numbers.rank() - 2, numbers.rank());
  };
  const Val length = b.dim(table, -1) * (in_bytes ? 8 / bits : 1);
  const auto for_each_element = [&](Val x) { return b.gather(x, b.iota(length) / block, -1); };
  const Val zeros = node.input(3) ? for_each_element(unpacked_rows(node.input(3)))
                                  : b.scalar(in_bytes ? 1 << (bits - 1) : 0, scales.type());
  return (b.slice(unpacked_rows(table), -1, 0, length) - zeros) * for_each_element(b.gather(scales, indices, axis));
}

}  // namespace

extern const Rule kMatMulNBits = {
    .name = "matmul-nbits",
    .ops = "com.microsoft::MatMulNBits",
    .fidelity = Fidelity::Rounding,
    .inputs = 6,
    .attributes = "K N accuracy_level bits block_size weight_prepacked",
    .summary = "Turns MatMulNBits into a MatMul, whose weights stay quantized where the target can hold them.",
    .details = R"(
    MatMulNBits(x, q, scales)         ->  MatMul(x, DequantizeLinear<block_size>(int4 q, scales))
    MatMulNBits(x, q, scales, zeros)  ->  MatMul(x, DequantizeLinear<block_size>(int4 q, |scales|))
                                          + MatMul(the sum of each block of x, offsets)

The second form also serves a backend that takes no negative scales. Blocks need opset 21. Otherwise, and with `g_idx`,
the weights are stored as floats, and the report warns of that. `x` is not rounded, whatever `accuracy_level` allows.
)",
    .rewrite = matmul_nbits,
};

extern const Rule kMatMulBnb4 = {
    .name = "matmul-bnb4",
    .ops = "com.microsoft::MatMulBnb4",
    .fidelity = Fidelity::Rounding,
    .inputs = 3,
    .attributes = "K N block_size quant_type training_mode transB",
    .summary = "Stores the FP4 or NF4 weights of MatMulBnb4 as floats.",
    .details = R"(
    MatMulBnb4(x, codes, scales)  ->  MatMul(x, levels[codes] * scales)
)",
    .rewrite = matmul_bnb4,
};

extern const Rule kGatherBlocks = {
    .name = "gather-blocks",
    .ops = "com.microsoft::GatherBlockQuantized",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Idiom,
    .inputs = 4,
    .attributes = "bits block_size gather_axis quantize_axis",
    .summary = "Gathers packed rows of a quantized table, and unpacks only those.",
    .details = R"(
    GatherBlockQuantized(q, i, scales, zeros)  ->  (numbers_in_byte[q[i]] - numbers_in_byte[zeros[i]]) * scales[i]

The table stays packed in bytes. Its blocks must lie along its last axis.
)",
    .rewrite = gather_blocks,
};

}  // namespace onnxfit
