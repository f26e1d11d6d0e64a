// Interval arithmetic, by which ops bound the elements of their results.
#pragma once

#include <limits>

#include "ops/registry.h"

namespace onnxfit::inference {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

Range negated(const Range& x);
Range magnitude(const Range& x);
Range least(const Range& a, const Range& b);
Range greatest(const Range& a, const Range& b);
Range sum(const Range& a, const Range& b);
Range product(const Range& a, const Range& b);
Range through(const Range& x, double (*rising)(double));
/// For a product or a quotient, whose extremes are at the corners. Where one is NaN, the values beside it tend to 0.
Range corners(const Range& a, const Range& b, double (*function)(double, double));

/// Bounds on a result of this type, from those that exact arithmetic gives. An integer may wrap, unless it is a size.
Range stored(const Range& exact, DataType type, bool is_size = false);
/// Whether the first input holds sizes for a shape. A constant does not: it may be a hash, or the end of a slice.
bool holds_sizes(const Operands& in);

Range indices_below(const Dim& size);
Range indices_along(const Operands& in, std::int64_t default_axis);

// For `OpDefinition::range`.
Range of_moved(const Operands& in, DataType type);
Range not_negative(const Operands& in, DataType type);
template <std::int64_t Least, std::int64_t Most>
Range between(const Operands&, DataType) {
  return {Least, Most};
}

}  // namespace onnxfit::inference
