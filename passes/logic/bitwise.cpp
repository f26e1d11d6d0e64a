// The bitwise ops, in arithmetic.
#include <algorithm>
#include <bit>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

constexpr int kDigitBits = 4;
constexpr std::int64_t kBase = 1 << kDigitBits;

Val floor_mod(const Operand& x, const Operand& modulus) { return binary("Mod", x, modulus); }

/// All bits are set in -1, whatever the type.
Replacement bitwise_not(Builder& /*b*/, const Match& node) { return -1 - node.input(0); }

Replacement bitwise_mask(Builder& /*b*/, const Match& node) {
  const int side = node.input(0).is_constant() ? 1 : 0;
  const Val x = node.input(side);
  const Val mask = node.input(1 - side);
  const Range usable = {0, std::min(integer_range(x.type()).max, integer_range(DataType::Int32).max) - 1};
  if (!mask.is_constant() || !mask.range().within(usable)) return {};
  const auto is_low_bits = [](std::int64_t bits) { return std::has_single_bit(static_cast<std::uint64_t>(bits) + 1); };
  return std::ranges::all_of(mask.ints(), is_low_bits) ? Replacement(floor_mod(x, mask + 1)) : Replacement();
}

/// The op's answer for each pair of digits, and after those the same for leading digits, which have a sign.
Ints digit_table(Op op) {
  Ints table;
  for (std::int64_t i = 0; i < 2 * kBase * kBase; ++i) {
    const std::int64_t x = i / kBase % kBase;
    const std::int64_t y = i % kBase;
    const std::int64_t digit = op == "BitwiseAnd" ? x & y : op == "BitwiseOr" ? x | y : x ^ y;
    table.push_back(i >= kBase * kBase && digit >= kBase / 2 ? digit - kBase : digit);
  }
  return table;
}

Replacement bitwise_digits(Builder& b, const Match& node) {
  const DataType own = node.input(0).type();
  const DataType type = holds_every(DataType::Int32, own) ? DataType::Int32 : DataType::Int64;
  const int bits = std::min(bit_width(own), bit_width(b.computes_in(type).value_or(type)));
  Ints weights;
  for (int bit = 0; bit < bits; bit += kDigitBits) weights.push_back(std::int64_t{1} << bit);
  Ints offsets(weights.size());
  if (!is_unsigned(own) || bits == bit_width(b.computes_in(type).value_or(type))) offsets.back() = kBase * kBase;

  const auto list = [&](const Ints& values) { return b.constant(Tensor::of_ints(type, {std::ssize(values)}, values)); };
  const auto digits = [&](Val operand) {
    const Val x = b.unsqueeze(b.cast(operand, type), {operand.rank()});
    return floor_mod((x - floor_mod(x, list(weights))) / list(weights), kBase);
  };
  const Val pairs = digits(node.input(0)) * kBase + digits(node.input(1)) + list(offsets);
  const Val terms = b.gather(list(digit_table(node.op())), pairs, 0) * list(weights);
  // Some runtimes sum integers as doubles, so 64 bits are added one digit after the other.
  Val sum = bits <= 32 ? b.reduce("ReduceSum", terms, {terms.rank() - 1}, false) : b.scalar(0, type);
  for (std::int64_t i = 0; bits > 32 && i < std::ssize(weights); ++i) sum = sum + b.gather(terms, i, -1);
  if (is_small_integer(own)) sum = b.promise(sum, integer_range(own));
  return b.cast(sum, own);
}

/// 2 to the power of `shift`.
Val power_of_two(Builder& b, Val shift) {
  int count = bit_width(shift.type());
  if (shift.is_constant() && shift.range().max >= count) decline("it shifts by the whole width of its type, or more");
  if (count >= 32 && b.computes_in(DataType::Int64) == DataType::Int32) {
    count = 31;
    if (shift.is_constant() && shift.range().max >= count) decline("the target's integers have only 31 bits to shift");
    if (shift.range().max >= count) b.assume("shift-range", "no shift is by more than 30 bits");
  }
  Ints powers;
  for (int bit = 0; bit < count; ++bit) powers.push_back(static_cast<std::int64_t>(std::uint64_t{1} << bit));
  const Val index = b.cast(shift, is_small_integer(shift.type()) ? DataType::Int32 : DataType::Int64);
  return b.gather(b.constant(Tensor::of_ints(shift.type(), {count}, powers)), b.promise(index, {0, count - 1.0}), 0);
}

Replacement bit_shift(Builder& b, const Match& node) {
  const Val factor = power_of_two(b, node.input(1));
  return node.text("direction") == "LEFT" ? node.input(0) * factor : node.input(0) / factor;
}

}  // namespace

extern const Rule kBitwiseNot = {
    .name = "bitwise-not",
    .ops = "BitwiseNot",
    .summary = "Inverts the bits of an integer by subtracting it.",
    .details = R"(
    BitwiseNot(x)  ->  -1 - x
)",
    .rewrite = bitwise_not,
};

extern const Rule kBitwiseMask = {
    .name = "bitwise-mask",
    .ops = "BitwiseAnd",
    .summary = "Keeps the low bits of an integer as a remainder.",
    .details = R"(
    BitwiseAnd(x, 255)  ->  Mod(x, 256)
)",
    .rewrite = bitwise_mask,
};

extern const Rule kBitwiseDigits = {
    .name = "bitwise-digits",
    .ops = "BitwiseAnd BitwiseOr BitwiseXor",
    .summary = "Looks up a bitwise op for each pair of hexadecimal digits.",
    .details = R"(
    BitwiseXor(x, y)  ->  ReduceSum(table[digit(x, k) * 16 + digit(y, k)] * 16^k)

Its tensors hold one element for every four bits.
)",
    .rewrite = bitwise_digits,
};

extern const Rule kBitShift = {
    .name = "bit-shift",
    .ops = "BitShift",
    .fidelity = Fidelity::Conditional,
    .summary = "Shifts by multiplying or dividing by a power of two.",
    .details = R"(
    BitShift<LEFT>(x, n)  ->  x * Gather([1, 2, 4, ...], n)

A shift by the type's width or more is undefined, as it is in C. On a backend that computes int64 in 32 bits, a wide
shift that is not constant is assumed to be by 30 bits at most.
)",
    .rewrite = bit_shift,
};

}  // namespace onnxfit
