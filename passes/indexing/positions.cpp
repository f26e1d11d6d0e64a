#include "passes/indexing/positions.h"

#include <algorithm>

namespace onnxfit {

Val stored_positions(Builder& b, Ints dims, const Ints& positions) {
  const TensorPtr tensor = Tensor::of_ints(DataType::Int64, std::move(dims), positions);
  if (const std::int64_t mebibytes = tensor->byte_size() >> 20; mebibytes > 0) {
    b.warn("large-constant", cat("A table of positions adds ", mebibytes, " MiB to the file."));
  }
  return b.constant(tensor);
}

Val at_least(Builder& b, Val x, const Operand& least) {
  const Val bound = least.as(b, x.type());
  if (x.range().min >= bound.range().max) return x;
  const Range range{std::max(x.range().min, bound.range().min), std::max(x.range().max, bound.range().max)};
  return b.promise(b.where(x < bound, bound, x), range);
}

Val at_most(Builder& b, Val x, const Operand& most) {
  const Val bound = most.as(b, x.type());
  if (x.range().max <= bound.range().min) return x;
  const Range range{std::min(x.range().min, bound.range().min), std::min(x.range().max, bound.range().max)};
  return b.promise(b.where(x > bound, bound, x), range);
}

Val flat_positions(Builder& b, Val x, int axis, const Vals& indices) {
  Val position;
  for (const Val index : indices) {
    const Val size = b.dim(x, axis++);
    const Val wrapped = b.wrap(b.cast(index, DataType::Int64), size);
    position = position ? position * size + wrapped : wrapped;
  }
  return position;
}

Vals element_indices(Builder& b, Val indices, int axis) {
  Vals all;
  for (int at = 0; at < indices.rank(); ++at) {
    all.push_back(at == axis ? indices : b.place(b.iota(b.dim(indices, at)), at, indices.rank()));
  }
  return all;
}

Vals tuple_components(Builder& b, Val indices) {
  const std::int64_t depth = indices.size(-1);
  if (depth == 0) decline("its indices have no components");
  if (depth == 1) return {b.squeeze(indices, {-1})};
  Vals components;
  for (std::int64_t i = 0; i < depth; ++i) components.push_back(b.gather(indices, i, -1));
  return components;
}

}  // namespace onnxfit
