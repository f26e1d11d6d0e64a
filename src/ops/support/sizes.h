// Reasoning about sizes beyond sums and products. What no polynomial expresses becomes a symbol, and the same question
// gets the same symbol again, so that sizes which are computed alike are seen to be equal.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/dim.h"

namespace onnxfit::inference {

inline constexpr std::int64_t kLargestSize = (std::int64_t{1} << 31) - 1;

/// An integer of which not even the sign is known.
Dim unknown_integer();
Shape unknown_shape(std::size_t rank);
/// A number that an op takes as a size. Throws CannotRun if it is negative.
Dim as_size(const Dim& number);

/// Arithmetic on numbers of either sign.
Dim add(const Dim& a, const Dim& b);
Dim subtract(const Dim& a, const Dim& b);
Dim multiply(const Dim& a, const Dim& b);

/// Whether `a <= b` whatever the symbols are.
bool at_most(const Dim& a, const Dim& b);
/// Neither may be negative.
Dim smaller(const Dim& a, const Dim& b);
/// One of them may be negative.
Dim larger(const Dim& a, const Dim& b);
/// Neither may be negative.
Dim floor_quotient(const Dim& a, const Dim& b);
Dim ceil_quotient(const Dim& a, std::int64_t b);

/// The more telling of two sizes that an op needs to be equal. These three throw CannotRun on a mismatch.
Dim agreed(const Dim& a, const Dim& b);
Dim broadcast(const Dim& a, const Dim& b);
Shape broadcast(const Shape& a, const Shape& b);

/// The sizes from `begin` up to `end`, or to the last.
Shape part(const Shape& shape, std::size_t begin, std::optional<std::size_t> end = std::nullopt);
Shape joined(Shape front, const Shape& back);

}  // namespace onnxfit::inference
