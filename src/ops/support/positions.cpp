#include "ops/support/positions.h"

#include "ops/support/operands.h"

namespace onnxfit::inference {

Ints strides_of(const Ints& dims) {
  Ints strides(dims.size(), 1);
  for (std::size_t axis = dims.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * dims[axis - 1];
  return strides;
}

Ints progression(std::int64_t count, std::int64_t step, std::int64_t first) {
  Ints numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = first + i * step;
  return numbers;
}

Ints combine(const std::vector<Ints>& offsets) {
  Ints sums = {0};
  for (const Ints& axis : offsets) {
    Ints longer;
    longer.reserve(sums.size() * axis.size());
    for (const std::int64_t sum : sums) {
      for (const std::int64_t offset : axis) longer.push_back(sum < 0 || offset < 0 ? -1 : sum + offset);
    }
    sums = std::move(longer);
  }
  return sums;
}

Ints strided(const Ints& dims, const Ints& strides) {
  if (element_count(dims) == 0) return {};
  std::vector<Ints> offsets(dims.size());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) offsets[axis] = progression(dims[axis], strides[axis]);
  return combine(offsets);
}

Ints broadcast_positions(const Ints& from, const Ints& to) {
  require(from.size() <= to.size(), from, " does not broadcast to ", to);
  const Ints own = strides_of(from);
  const std::size_t added = to.size() - from.size();
  Ints strides(to.size());
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    require(from[axis] == 1 || from[axis] == to[added + axis], from, " does not broadcast to ", to);
    if (from[axis] != 1) strides[added + axis] = own[axis];
  }
  return strided(to, strides);
}

std::int64_t resolve_index(std::int64_t index, std::int64_t size) {
  require(index >= -size && index < size, "index ", index, " is out of range for a size of ", size);
  return index < 0 ? index + size : index;
}

}  // namespace onnxfit::inference
