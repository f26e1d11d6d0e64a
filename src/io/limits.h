// What the reader refuses to go beyond. docs/limits.md states the same figures.
#pragma once

#include <cstdint>

namespace onnxfit {

/// A tensor of this many bytes or more stays on disk.
inline constexpr std::int64_t kLargeTensorBytes = 4096;
/// Protobuf reads no longer message.
inline constexpr std::int64_t kMostMessageBytes = (std::int64_t{1} << 31) - 1;

inline constexpr int kMostRank = 64;
/// Low enough that a tensor's size in bits fits an int64 whatever its type.
inline constexpr std::int64_t kMostElements = std::int64_t{1} << 55;
/// Of subgraphs within subgraphs. Protobuf's default limit keeps runtimes from reading deeper ones.
inline constexpr int kMostNesting = 30;
/// Of local functions that call each other.
inline constexpr int kMostCallDepth = 64;
/// Of all of a model's sparse initializers together, once dense.
inline constexpr std::int64_t kMostDensifiedBytes = std::int64_t{256} << 20;

/// These throw InputError past their limit.
void check_rank(std::int64_t rank);
void check_nesting(int depth);

}  // namespace onnxfit
