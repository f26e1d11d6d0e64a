#include "passes/indexing/gather_at.h"

#include "passes/indexing/positions.h"

namespace onnxfit {

Val gather_at(Builder& b, Val x, int axis, const Vals& indices) {
  const int end = axis + static_cast<int>(indices.size());
  if (indices.size() == 1) {
    const Val index = indices[0];
    return b.gather(x, index.type() == DataType::Int32 ? index : b.cast(index, DataType::Int64), axis);
  }
  const Val positions = flat_positions(b, x, axis, indices);
  return b.gather(b.merge(x, axis, end), positions, axis);
}

Vals batch_indices(Builder& b, Val x, int count, int rank) {
  Vals indices;
  for (int axis = 0; axis < count; ++axis) indices.push_back(b.place(b.iota(b.dim(x, axis)), axis, rank));
  return indices;
}

}  // namespace onnxfit
