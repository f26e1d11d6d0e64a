// Whole numbers, for backends that compute in float32 alone, and may not even round.
#include <algorithm>
#include <cmath>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

// Up to here, a float32 has room for halves and for the rounding of a quotient.
constexpr double kMostRounded = 0x1p22;
constexpr double kMostDivided = 0x1p21;

/// Each Clip also keeps a backend from merging the sums with each other, or with the arithmetic around them.
Val nearest_by_adding(Builder& b, Val x) {
  constexpr double kShift = 3 * kMostRounded;
  if (!x.range().within({-kMostRounded, kMostRounded})) {
    b.assume("rounded-range", "the floats that are rounded to whole numbers are at most 2^22 in magnitude");
  }
  needs_float32(b, "Floats are rounded by adding a number that float16 cannot hold.");
  const Val shifted = b.clip(b.clip(x, -kMostRounded, kMostRounded) + kShift, 0x1p23, 0x1p24);
  return b.clip(shifted - kShift, -kMostRounded, kMostRounded);
}

Replacement round_by_adding(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (x.type() != DataType::Float) return {};
  const Val nearest = nearest_by_adding(b, x);
  return node.op() == "Round" ? nearest : nearest - b.op("Ceil", {b.clip(nearest - x, 0, 1)});
}

Replacement ceil_as_pow(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (x.type() != DataType::Float || !x.range().within({0, 1})) return {};
  needs_float32(b, "A fraction is rounded up with an exponent that float16 cannot hold.");
  return b.pow(x, 0x1p-40);
}

Replacement div_in_float(Builder& b, const Match& node) {
  const DataType type = node.input(0).type();
  if (!is_integer(type) || b.computes_in(type) != DataType::Float) return {};
  if (!bounds_of(node.input(0)).within({-kMostDivided, kMostDivided})) {
    b.assume("divided-range", "the integers that are divided are at most 2^21 in magnitude");
  }
  const Val x = b.cast(node.input(0), DataType::Float);
  const Val nudged = x.range().min >= 0 ? x + 0.5 : x + b.clip(x, -0.5, 0.5);
  return b.cast(truncate(b, nudged / b.cast(node.input(1), DataType::Float)), type);
}

Replacement truncate_first(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const DataType type = node.output().type;
  if (!is_float(x.type()) || !is_integer(type) || !is_float(b.computes_in(type).value_or(type))) return {};
  return b.op("Cast", {truncate(b, x)}, {{"to", type}});
}

}  // namespace

extern const Rule kRoundByAdding = {
    .name = "round-by-adding",
    .ops = "Floor Round",
    .fidelity = Fidelity::Conditional,
    .summary = "Rounds a float32 by adding a number so large that no fraction is left, and taking it off again.",
    .details = R"(
    Round(x)  ->  (x + 3 * 2^22) - 3 * 2^22
    Floor(x)  ->  Round(x) - Ceil(Clip(Round(x) - x, 0, 1))

It assumes that x is at most 2^22 in magnitude, unless that is known.
)",
    .rewrite = round_by_adding,
};

extern const Rule kCeilAsPow = {
    .name = "ceil-as-pow",
    .ops = "Ceil",
    .summary = "Rounds up a float32 between 0 and 1 by raising it to a power near 0.",
    .details = R"(
    Ceil(Clip(x, 0, 1))  ->  Pow(Clip(x, 0, 1), 2^-40)
)",
    .rewrite = ceil_as_pow,
};

extern const Rule kDivInFloat = {
    .name = "div-in-float",
    .ops = "Div",
    .fidelity = Fidelity::Conditional,
    .summary = "Drops the fraction of a quotient of integers, for a backend that computes them as floats.",
    .details = R"(
    Div(x: int64, y)  ->  Cast<int64>(truncate((x + Sign(x) / 2) / y))

The half keeps a whole quotient from coming out a hair too small, as it would where the backend multiplies by `1 / y`.
It assumes that x is at most 2^21 in magnitude, unless that is known.
)",
    .rewrite = div_in_float,
};

extern const Rule kTruncateFirst = {
    .name = "truncate-first",
    .ops = "Cast",
    .summary = "Drops a float's fraction before a Cast, for a backend that computes integers as floats.",
    .details = R"(
    Cast<int64>(x)  ->  Cast<int64>(Floor(Relu(x)) - Floor(Relu(-x)))
)",
    .rewrite = truncate_first,
};

}  // namespace onnxfit
