// The builder's casts, choices, reductions and index arithmetic.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {

Val Builder::cast(Val x, DataType type) {
  if (x.type() == type) return x;
  if (const Node* earlier = x.produced_by("Cast"); earlier && !x.is_constant()) {
    const Val source = val(earlier->input(0));
    const bool lossless =
        holds_every(x.type(), source.facts().type) ||
        (is_integer(source.facts().type) && is_plain(x.type()) && source.range().within(integer_range(x.type())));
    // Out of range, integers wrap and floats do not, so a detour through floats stays unless it leads straight back.
    const bool same_kind = is_float(source.facts().type) == is_float(x.type());
    if (lossless && (same_kind || holds_every(type, source.type()))) return cast(source, type);
  }
  return op("Cast", {x}, {{"to", type}});
}

Val Builder::where(Val condition, const Operand& yes, const Operand& no) {
  const DataType type = (yes.val() ? yes : no).val().type();
  return op("Where", {condition, yes.as(*this, type), no.as(*this, type)});
}

Val Builder::reduce(Op op, Val x, const Ints& axes, bool keep_dims) {
  if (axes.empty()) return x;
  // ONNX Runtime passes over a negative axis when the tensor is empty.
  Ints resolved = axes;
  for (std::int64_t& axis : resolved) axis = x.facts().shape ? x.axis(axis) : axis;
  return this->op(op, {x, ints(resolved)}, {{"keepdims", keep_dims}});
}

Val Builder::iota(const Operand& count, DataType type) {
  const DataType counting = type == DataType::Int32 ? type : DataType::Int64;
  const Val limit = cast(count.as(*this, counting), counting);
  constexpr std::int64_t kMostStored = 1 << 20;
  if (limit.is_constant() && is_plain(type) && limit.number() <= kMostStored) {
    const Ints values = axes_from(0, limit.ints()[0]);
    return constant(Tensor::of_ints(type, {std::ssize(values)}, values));
  }
  return cast(op("Range", {scalar(0, counting), limit, scalar(1, counting)}), type);
}

Val Builder::wrap(Val indices, Val size) {
  if (indices.range().min >= 0) return indices;
  size = cast(size, indices.type());
  const Val wrapped = indices.is_constant() ? indices + cast(indices < 0, indices.type()) * size
                                            : where(indices < 0, indices + size, indices);
  return promise(wrapped, {0, std::max(size.range().max - 1, 0.0)});
}

}  // namespace onnxfit
