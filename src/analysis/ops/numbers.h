// Constants as numbers. All maths runs in int64 or in double, and is wrapped or rounded once, when it is stored.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/ops/ops.h"

namespace onnxfit::analysis {

using Reals = std::vector<double>;

/// The elements of a constant input, broadcast to `dims`. They throw CannotRun if the type cannot stand for them.
Ints integers_as(const Operands& in, std::size_t index, const Ints& dims);
Reals reals_as(const Operands& in, std::size_t index, const Ints& dims);

/// Stores reals as any plain type. Null if that is undefined, as it is for NaN or 1e30 as an integer.
TensorPtr store(const Wanted& wanted, const Reals& values);
TensorPtr store(const Wanted& wanted, const Ints& values);

inline std::int64_t wrapping_add(std::int64_t a, std::int64_t b) { return static_cast<std::uint64_t>(a) + b; }
inline std::int64_t wrapping_multiply(std::int64_t a, std::int64_t b) { return static_cast<std::uint64_t>(a) * b; }
/// NaN if either is.
double real_min(double a, double b);
double real_max(double a, double b);

}  // namespace onnxfit::analysis
