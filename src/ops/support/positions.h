// Positions in tensors that are laid out row by row.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/tensor.h"

namespace onnxfit::inference {

Ints strides_of(const Ints& dims);
/// `count` numbers from `first` on, `step` apart.
Ints progression(std::int64_t count, std::int64_t step = 1, std::int64_t first = 0);
/// Every sum of one offset from each list, the last list running fastest. A negative offset makes the sum -1.
Ints combine(const std::vector<Ints>& offsets);
/// The position of each element of a view with these sizes and strides.
Ints strided(const Ints& dims, const Ints& strides);
/// For each element of `to`, the position in `from` that is broadcast to it.
Ints broadcast_positions(const Ints& from, const Ints& to);
/// An index counted from the front. Throws CannotRun if it is out of range.
std::int64_t resolve_index(std::int64_t index, std::int64_t size);

}  // namespace onnxfit::inference
