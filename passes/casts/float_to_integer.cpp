// Casts to integers, for a backend whose only way there is ArgMax.
#include <algorithm>
#include <cmath>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

constexpr double kMostCandidates = 16;
constexpr int kMostBits = 32;

/// The whole number `x`, found as the nearest of all that it can be.
Val by_nearest(Builder& b, Val x, std::int64_t low, std::int64_t high) {
  const Ints candidates = axes_from(low, high + 1);
  const Val offsets = b.unsqueeze(x, {x.rank()}) - b.constant(Tensor::of_ints(x.type(), {high - low + 1}, candidates));
  return b.op("ArgMax", {-b.abs(offsets)}, {{"axis", x.rank()}, {"keepdims", 0}}) + low;
}

/// The whole number `x`, summed from its `count` bits in two's complement.
Val by_bits(Builder& b, Val x, int count, bool is_signed, DataType type) {
  std::vector<double> scales;
  Ints weights;
  for (int bit = 0; bit < count; ++bit) {
    scales.push_back(std::ldexp(1, -bit));
    weights.push_back((is_signed && bit == count - 1 ? -1 : 1) * (std::int64_t{1} << bit));
  }
  // Scaling by a power of two is exact, and a bit is set if half of what is left has a fraction.
  const Val halves =
      b.floor(b.unsqueeze(x, {x.rank()}) * b.constant(Tensor::of_reals(x.type(), {count}, scales))) * 0.5;
  const Val bits = b.cast(above_zero(b, halves - b.floor(halves)), type);
  return b.reduce("ReduceSum", bits * b.constant(Tensor::of_ints(type, {count}, weights)), {x.rank()}, false);
}

Replacement cast_bits(Builder& b, const Match& node) {
  const DataType type = node.output().type;
  const Val x = node.input(0);
  if ((x.type() != DataType::Float && x.type() != DataType::Double) ||
      (type != DataType::Int32 && type != DataType::Int64))
    return {};
  if (b.computes_in(type) == DataType::Float) return {};
  Range range = Range{std::trunc(x.range().min), std::trunc(x.range().max)}.intersect(node.output().range);
  const Range most = integer_range(DataType::Int32);
  if (!range.within(most) && b.computes_in(type) != DataType::Int32) assume_fit(b, DataType::Int32);
  range = range.intersect(most);
  if (range.min > range.max) decline("no value that it is given fits the integer type");

  const Val whole = truncate(b, x);
  if (range.max - range.min < kMostCandidates) {
    return b.cast(by_nearest(b, whole, std::llround(range.min), std::llround(range.max)), type);
  }
  const bool is_signed = range.min < 0;
  const int count = static_cast<int>(std::ceil(std::log2(std::max(range.max + 1, -range.min)))) + (is_signed ? 1 : 0);
  return by_bits(b, whole, std::min(count, kMostBits), is_signed, type);
}

}  // namespace

extern const Rule kCastBits = {
    .name = "cast-bits",
    .ops = "Cast",
    .fidelity = Fidelity::Conditional,
    .summary = "Casts a float to an integer by finding each of its bits with ArgMax.",
    .details = R"(
    Cast<int64>(x)  ->  ReduceSum(bit(x, k) * 2^k)

It needs only as many bits as the known range of `x` has, and for up to 16 values it picks the nearest instead. It is
exact for int32, and for int64 on a backend that narrows it anyway. Elsewhere it assumes that the result fits in 32 bits.
)",
    .rewrite = cast_bits,
};

}  // namespace onnxfit
