// Casts from integers, for a backend whose only way from one type to another is Gather.
#include <cmath>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kLargestTable = 1 << 16;
constexpr std::int64_t kAssumedTable = 1024;
constexpr std::int64_t kDigitBase = 2048;

bool indexes(Val x) { return x.type() == DataType::Int32 || x.type() == DataType::Int64; }

/// `x`, which lies in [low, high], in another type.
Val look_up(Builder& b, Val x, std::int64_t low, std::int64_t high, DataType type) {
  const Ints numbers = axes_from(low, high + 1);
  const Val table = b.constant(Tensor::of_ints(type, {std::ssize(numbers)}, numbers));
  return b.gather(table, low == 0 ? x : b.promise(x - low, {0, static_cast<double>(high - low)}), 0);
}

Replacement cast_table(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const DataType type = node.output().type;
  if (!indexes(x) || !is_plain(type) || type == x.type() || type == DataType::Bool) return {};
  const Range range = x.range();
  if (range.within({-kLargestTable / 2.0, kLargestTable})) {
    return look_up(b, x, std::min<std::int64_t>(std::llround(range.min), 0),
                   std::max<std::int64_t>(std::llround(range.max), 0), type);
  }
  if (is_small_integer(type)) {
    const Range all = integer_range(type);
    const auto low = static_cast<std::int64_t>(all.min);
    return look_up(b, wrap_around(b, x, type), low, static_cast<std::int64_t>(all.max), type);
  }
  // Name the tensor that the user knows, before it was reshaped.
  Val source = x;
  while (const Node* step = source.value()->producer()) {
    if (!step->is("Unsqueeze") && !step->is("Squeeze") && !step->is("Reshape") && !step->is("Flatten")) break;
    source = b.val(step->input(0));
  }
  const std::string& name = source.value()->name;
  b.assume("value-range",
           cat("the values of ", name.empty() ? "each integer that is cast" : cat("'", name, "'"), " lie in [0, ",
               kAssumedTable - 1, "]"),
           source);
  return look_up(b, x, 0, kAssumedTable - 1, type);
}

Replacement cast_digits(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const DataType type = node.output().type;
  if (!indexes(x) || type == x.type() || b.computes_in(x.type()) == DataType::Float) return {};
  if (type != DataType::Float && type != DataType::Double && type != DataType::Int32 && type != DataType::Int64)
    return {};
  if (!fits(x, DataType::Int32)) assume_fit(b, DataType::Int32);
  const auto digit = [&](Val value) { return look_up(b, value, 1 - kDigitBase, kDigitBase - 1, type); };
  const Val middle = x / kDigitBase;
  const Val high = middle / kDigitBase;
  // Only the last addition can round, so the result is Cast's own.
  return (digit(high) * kDigitBase + digit(middle - high * kDigitBase)) * kDigitBase + digit(x - middle * kDigitBase);
}

}  // namespace

extern const Rule kCastTable = {
    .name = "cast-table",
    .ops = "Cast",
    .fidelity = Fidelity::Conditional,
    .summary = "Casts small integers by looking them up in a table.",
    .details = R"(
    Cast<float>(mask: int64)  ->  Gather([0.0, 1.0, 2.0, ...], mask)

It is exact where the values are known to be small. Otherwise it assumes that they lie in [0, 1023], as those of an
attention mask do; `--allow-retype` often avoids that.
)",
    .rewrite = cast_table,
};

extern const Rule kCastDigits = {
    .name = "cast-digits",
    .ops = "Cast",
    .fidelity = Fidelity::Conditional,
    .summary = "Casts any 32-bit integer by looking up its three digits in base 2048.",
    .details = R"(
    Cast<float>(x)  ->  (table[x2] * 2048 + table[x1]) * 2048 + table[x0]

It is exact for int32, and for int64 on a backend that narrows it anyway. Elsewhere it assumes that an int64 fits in 32 bits.
)",
    .rewrite = cast_digits,
};

}  // namespace onnxfit
