// Any Range is made from a count, 0, 1, 2 ..., and that from other ops.
#include <algorithm>
#include <cmath>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kAssumedLength = 4096;
constexpr std::int64_t kLongestTable = 1 << 16;

bool is_count(const Match& node) {
  return node.input(0).is(0) && node.input(2).is(1) && node.input(0).type() == DataType::Int64;
}

/// `number`, or 0 in place of a negative one.
Val as_length(Builder& b, Val number) {
  number = b.reshape(number, {});
  return number.range().min >= 0 ? number : b.promise(b.where(number < 0, 0, number), {0, number.range().max});
}

Replacement range_of_integers(Builder& b, const Match& node) {
  if (is_count(node) || !is_integer(node.input(0).type())) return {};
  const auto wide = [&](std::size_t index) { return b.cast(b.reshape(node.input(index), {}), DataType::Int64); };
  const Val start = wide(0);
  const Val delta = wide(2);
  const Val sign = b.where(delta < 0, b.scalar(-1, DataType::Int64), 1);
  const Val length = (wide(1) - start + (delta - sign)) / delta;
  return b.cast(b.iota(length) * delta + start, node.input(0).type());
}

/// The integer that a float was made from, as int64. Empty if there is none.
Val integer_behind(Builder& b, Val number) {
  if (number.is_constant()) {
    const double value = number.number();
    const bool whole = value == std::trunc(value) && std::abs(value) <= integer_range(DataType::Float).max;
    return whole ? b.cast(number, DataType::Int64) : Val();
  }
  const Node* cast = number.produced_by("Cast");
  const Val source = cast ? b.val(cast->input(0)) : Val();
  return source && is_integer(source.facts().type) ? b.cast(source, DataType::Int64) : Val();
}

/// A float32 as the sum of two that have 12 significant bits each, so that products of those are exact (Veltkamp).
std::pair<Val, Val> halves_of(Val x) {
  const Val scaled = x * 4097;
  const Val high = scaled - (scaled - x);
  return {high, x - high};
}

/// What `limit - start` rounds off (Knuth).
Val lost_in_span(Val start, Val limit, Val span) {
  const Val taken = limit - span;
  return (limit - (span + taken)) + (taken - start);
}

/// The ceiling of the exact (limit - start) / delta. In float32, a hair above a whole number would round down to it.
Val count_of_steps(Builder& b, Val start, Val limit, Val delta) {
  const Val span = limit - start;
  const bool exact_span = start.is(0) || (integer_behind(b, start) && integer_behind(b, limit));
  int exponent = 0;
  const bool is_power_of_two = delta.is_constant() && std::abs(std::frexp(delta.number(), &exponent)) == 0.5;
  if (span.type() == DataType::Double || (exact_span && is_power_of_two)) return b.op("Ceil", {span / delta});
  const Val nearest = b.floor(span / delta + 0.5);
  const auto [many, few] = halves_of(nearest);
  const auto [coarse, fine] = halves_of(delta);
  const Val rest = span - many * coarse - many * fine - few * coarse - few * fine;
  return nearest + b.op("Ceil", {(exact_span ? rest : rest + lost_in_span(start, limit, span)) / delta});
}

Replacement range_of_floats(Builder& b, const Match& node) {
  if (!is_float(node.input(0).type())) return {};
  b.unsafe_in_fp16("a Range counts in floats, which float16 holds exactly only up to 2048");
  Vals integers;
  for (const Val input : node.inputs()) integers.push_back(integer_behind(b, input));
  if (std::ranges::all_of(integers, [](Val integer) { return static_cast<bool>(integer); })) {
    return b.cast(b.op("Range", integers), node.input(0).type());
  }
  const Val start = b.reshape(node.input(0), {});
  const Val delta = b.reshape(node.input(2), {});
  const Val length = b.cast(count_of_steps(b, start, b.reshape(node.input(1), {}), delta), DataType::Int64);
  const Val steps = b.iota(length, start.type()) * delta;
  return start.is(0) ? steps : steps + start;
}

Replacement range_nonzero(Builder& b, const Match& node) {
  if (!is_count(node)) return {};
  const Val shape = b.list({as_length(b, node.input(1))});
  const Val ones = b.op("ConstantOfShape", {shape}, {{"value", Tensor::of_ints(DataType::Int32, {1}, {1})}});
  return b.squeeze(b.op("NonZero", {ones}), {0});
}

Replacement range_table(Builder& b, const Match& node) {
  if (!is_count(node) || node.input(1).is_constant()) return {};
  const Val length = as_length(b, node.input(1));
  const bool bounded = length.range().max <= kLongestTable;
  if (!bounded)
    b.assume("range-length", cat("no dynamic length that is counted through, by a Range or to index an axis, exceeds ",
                                 kAssumedLength));
  return b.slice(b.iota(bounded ? static_cast<std::int64_t>(length.range().max) + 1 : kAssumedLength), 0, 0, length);
}

}  // namespace

extern const Rule kRangeOfIntegers = {
    .name = "range-of-integers",
    .ops = "Range",
    .summary = "Scales and shifts an int64 Range that counts from 0.",
    .details = R"(
    Range(start, limit, delta)  ->  Range(0, ceil((limit - start) / delta), 1) * delta + start
)",
    .rewrite = range_of_integers,
};

extern const Rule kRangeOfFloats = {
    .name = "range-of-floats",
    .ops = "Range",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Counts in integers, and then scales and shifts.",
    .details = R"(
    Range(start, limit, delta)  ->  Cast(Range(0, Ceil((limit - start) / delta), 1)) * delta + start
    Range(0.0, Cast(n), 1.0)    ->  Cast(Range(0, n, 1))

The length is computed without rounding, as in ONNX's reference: `Range(0, 1, 0.04)` has 26 elements, since the float
nearest to 0.04 lies below it.
)",
    .rewrite = range_of_floats,
};

extern const Rule kRangeNonZero = {
    .name = "range-nonzero",
    .ops = "Range",
    .summary = "Counts by listing the positions of as many ones, as PyTorch does before opset 11.",
    .details = R"(
    Range(0, n, 1)  ->  Squeeze(NonZero(ConstantOfShape<1>([n])), [0])
)",
    .rewrite = range_nonzero,
};

extern const Rule kRangeTable = {
    .name = "range-table",
    .ops = "Range",
    .fidelity = Fidelity::Conditional,
    .summary = "Counts by slicing a stored list.",
    .details = R"(
    Range(0, n, 1)  ->  Slice([0, 1, ..., 4095], [0], [n])

It assumes a length of at most 4096, unless the length has a known bound of up to 65,536.
)",
    .rewrite = range_table,
};

}  // namespace onnxfit
