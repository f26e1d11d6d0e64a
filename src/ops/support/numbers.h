// Constants as numbers. All maths runs in int64 or in double, and is wrapped or rounded once, when it is stored.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/registry.h"

namespace onnxfit::inference {

using Int = std::int64_t;
using Reals = std::vector<double>;

/// The elements of a constant input, broadcast to `dims`. They throw CannotRun if the type cannot stand for them.
Ints integers_as(const Operands& in, std::size_t index, const Ints& dims);
Reals reals_as(const Operands& in, std::size_t index, const Ints& dims);

/// Stores reals as any plain type. Null if that is undefined, as it is for NaN or 1e30 as an integer.
TensorPtr store(const Wanted& wanted, const Reals& values);
TensorPtr store(const Wanted& wanted, const Ints& values);

/// A function of the one input, or of all in turn. Where the one for their kind of number is null, it is not defined.
TensorPtr mapped(const Operands& in, const Wanted& wanted, double (*real)(double), Int (*integer)(Int));
TensorPtr combined(const Operands& in, const Wanted& wanted, double (*real)(double, double), Int (*integer)(Int, Int));
Reals combined_reals(const Operands& in, const Wanted& wanted, double (*real)(double, double));

// For `OpDefinition::compute`.
template <double (*Real)(double), Int (*Integer)(Int) = nullptr>
TensorPtr unary(const Operands& in, const Wanted& wanted) {
  return mapped(in, wanted, Real, Integer);
}
template <double (*Real)(double, double), Int (*Integer)(Int, Int)>
TensorPtr binary(const Operands& in, const Wanted& wanted) {
  return combined(in, wanted, Real, Integer);
}

inline Int wrapping_subtract(Int a, Int b) { return static_cast<std::uint64_t>(a) - b; }
inline std::int64_t wrapping_add(std::int64_t a, std::int64_t b) { return static_cast<std::uint64_t>(a) + b; }
inline std::int64_t wrapping_multiply(std::int64_t a, std::int64_t b) { return static_cast<std::uint64_t>(a) * b; }
/// NaN if either is.
double real_min(double a, double b);
double real_max(double a, double b);

}  // namespace onnxfit::inference
