// What the rules share that carry the values of one element type in another.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "rewrite/builder.h"

namespace onnxfit {

/// Whether the backend computes floats in 16 bits, as an NPU does.
bool has_only_half(const Builder& b);

/// An integer of 8 or 16 bits.
inline bool is_small_integer(DataType type) { return is_integer(type) && bit_width(type) <= 16; }

bool is_finite_constant(Val x);
/// Bounds on an integer or a bool, as the target computes it.
Range bounds_of(Val x);
/// Whether `carrier` holds every value that `x` can have.
bool fits(Val x, DataType carrier);
/// States what must hold for `carrier` to stand in for integers that may not fit.
void assume_fit(Builder& b, DataType carrier);
/// Notes the hazard if these integers, carried in `carrier`, would not survive float16.
void mind_fp16(Builder& b, DataType carrier, Range integers);

/// For a rewrite that is of no use in float16: a hazard, or a decline where the target always computes in that.
void needs_float32(Builder& b, std::string hazard);

/// The integer `x`, in its own type, brought into the range of the `narrow` one as overflow would.
Val wrap_around(Builder& b, Val x, DataType narrow);
/// The maximum of nothing is the lowest number, and the minimum the highest. This makes them those of the `narrow`
/// integer type, where `node` is such a reduction and `result` what it gives in a wider one.
Val mend_empty_extreme(Builder& b, const Node& node, Val result, DataType narrow);
/// The float `x` without its fraction.
Val truncate(Builder& b, Val x);

/// One of two numbers for each element of `bits`, which is 0 or 1, and an int32 or int64.
Val pick(Builder& b, Val bits, double for_zero, double for_one, DataType type);
/// An int64 that is 1 where `x` is above zero, and 0 elsewhere and for NaN. It needs no comparison.
Val above_zero(Builder& b, Val x);

}  // namespace onnxfit
