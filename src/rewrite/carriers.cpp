#include "rewrite/carriers.h"

#include <algorithm>
#include <cmath>

namespace onnxfit {
namespace {

Val remainder(Val x, std::int64_t modulus) { return x - x / modulus * modulus; }

}  // namespace

bool is_finite_constant(Val x) {
  return x.is_constant() && std::ranges::all_of(x.tensor().reals(), [](double each) { return std::isfinite(each); });
}

Range bounds_of(Val x) {
  // A constant can be too large for the target, and one of many elements has no known range.
  if (x.is_constant() && bit_width(x.type()) > 16 && x.tensor().size() > 0) {
    if (x.tensor().recipe() && x.range().within(integer_range(DataType::Int16))) return x.range();
    const auto [least, most] = std::ranges::minmax(x.tensor().reals());
    return {least, most};
  }
  // A float holds larger integers too, if not all of them.
  const DataType held_in = x.builder().computes_in(x.type()).value_or(x.type());
  return x.range().intersect(integer_range(is_integer(x.type()) && is_float(held_in) ? x.type() : held_in));
}

bool has_only_half(const Builder& b) { return b.computes_in(DataType::Float) == DataType::Float16; }

bool fits(Val x, DataType carrier) {
  if (holds_every(carrier, x.type())) return true;
  return is_integer(x.type()) && bounds_of(x).within(integer_range(carrier));
}

void assume_fit(Builder& b, DataType carrier) {
  if (carrier == DataType::Float && has_only_half(b)) {
    b.assume("half-exact-integers", "integers that pass through a float are at most 2048 in magnitude");
  } else if (carrier == DataType::Float) {
    b.assume("float-exact-integers", "integers that pass through a float are at most 2^24 in magnitude");
  } else if (carrier == DataType::Double) {
    b.assume("double-exact-integers", "integers that pass through a double are at most 2^53 in magnitude");
  } else {
    b.assume(cat(carrier, "-range"), cat("the integers that are computed as ", carrier, " fit in it"));
  }
}

void mind_fp16(Builder& b, DataType carrier, Range integers) {
  if (carrier != DataType::Float || integers.within(integer_range(DataType::Float16))) return;
  if (has_only_half(b)) {
    // Bounds that are known, as those of indices are, would be reached.
    if (integers.within(integer_range(DataType::Float))) decline("float16 holds integers only up to 2048");
    return assume_fit(b, carrier);
  }
  b.unsafe_in_fp16("Integers are computed as floats, and float16 holds them only up to 2048.");
}

void needs_float32(Builder& b, std::string hazard) {
  if (has_only_half(b)) decline("it needs float32, and the backend has only float16");
  b.unsafe_in_fp16(std::move(hazard));
}

Val wrap_around(Builder& b, Val x, DataType narrow) {
  const Range goal = integer_range(narrow);
  if (bounds_of(x).within(goal)) return x;
  const std::int64_t modulus = std::int64_t{1} << bit_width(narrow);
  const auto lowest = static_cast<std::int64_t>(goal.min);
  // Division truncates, so x is lifted above zero first, by a multiple of the modulus. That must not overflow.
  Range range = bounds_of(x);
  const double room = integer_range(b.computes_in(x.type()).value_or(x.type())).max / 4;
  if (!range.within({-room, room})) {
    x = remainder(x, modulus);
    range.min = -static_cast<double>(modulus);
  }
  const auto lifts = std::llround(std::ceil(std::max(goal.min - range.min, 0.0) / static_cast<double>(modulus)));
  return b.promise(remainder(x + (lifts * modulus - lowest), modulus) + lowest, goal);
}

Val mend_empty_extreme(Builder& b, const Node& node, Val result, DataType narrow) {
  const Range limits = integer_range(narrow);
  if (!node.is("ReduceMax ReduceMin") || bit_width(narrow) > 32 || bounds_of(result).within(limits)) return result;
  return node.is("ReduceMax") ? b.max(result, limits.min) : b.min(result, limits.max);
}

Val truncate(Builder& b, Val x) {
  if (x.produced_by("Round") || x.produced_by("Floor") || x.produced_by("Ceil")) return x;
  if (x.range().min >= 0) return b.floor(x);
  return b.floor(b.relu(x)) - b.floor(b.relu(-x));
}

Val pick(Builder& b, Val bits, double for_zero, double for_one, DataType type) {
  return b.gather(b.constant(Tensor::of_reals(type, {2}, {for_zero, for_one})), bits, 0);
}

Val above_zero(Builder& b, Val x) {
  // ArgMax takes the first of a tie, and of two NaNs.
  const Val pair = b.unsqueeze(x, {x.rank()}) * b.constant(Tensor::of_ints(x.type(), {2}, {-1, 1}));
  return b.op("ArgMax", {pair}, {{"axis", x.rank()}, {"keepdims", 0}});
}

}  // namespace onnxfit
