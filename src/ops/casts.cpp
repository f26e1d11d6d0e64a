// Ops that change the element type.

#include <cmath>

#include "ops/registry.h"
#include "ops/support/elements.h"
#include "ops/support/numbers.h"
#include "ops/support/positions.h"
#include "ops/support/ranges.h"

namespace onnxfit::inference {
namespace {

void describe_cast(const Operands& in, Results& out) {
  out[0].type = in.node.op == "Cast" ? in.type("to", DataType::Undefined) : in[1].type;
  same_shape(in, out);
}

TensorPtr compute_cast(const Operands& in, const Wanted& wanted) {
  if (in[0].type == wanted.type) return in[0].constant;
  if (!is_plain(in[0].type) || !is_plain(wanted.type)) return nullptr;
  return is_float(in[0].type) ? store(wanted, in.tensor(0).reals()) : in.tensor(0).cast(wanted.type);
}

void describe_dequantize(const Operands& in, Results& out) {
  out[0].type = in.integer("output_dtype", 0) == 0 ? in[1].type : in.type("output_dtype", DataType::Undefined);
  same_shape(in, out);
}

TensorPtr compute_dequantize(const Operands& in, const Wanted& wanted) {
  if (in.integer("block_size", 0) != 0) return nullptr;
  Reals values = reals_as(in, 0, wanted.dims);
  const Reals scales = reals_as(in, 1, in.dims(1));
  const Reals zeros = in.has(2) ? reals_as(in, 2, in.dims(1)) : Reals(scales.size());
  Ints along_axis(wanted.dims.size(), 1);
  if (scales.size() != 1) along_axis[resolve_axis(in.integer("axis", 1), along_axis.size())] = scales.size();
  const Ints channels = broadcast_positions(along_axis, wanted.dims);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - zeros[channels[i]]) * scales[channels[i]];
  return store(wanted, values);
}

bool has_scale_per_tensor_or_axis(const Operands& in, const Wanted& wanted) {
  if (!is_float(wanted.type) || in.integer("block_size", 0) != 0 || (in.has(2) && in.dims(2) != in.dims(1)))
    return false;
  return in.tensor(1).size() == 1 ||
         in.dims(1) == Ints{wanted.dims[resolve_axis(in.integer("axis", 1), wanted.dims.size())]};
}

Range of_cast(const Operands& in, DataType type) {
  if (!is_plain(in[0].type)) return {};
  if (holds_every(type, in[0].type)) return in.range(0);
  if (!is_float(in[0].type) || !is_integer(type)) return stored(in.range(0), type, holds_sizes(in));
  return stored(through(in.range(0), std::trunc), type, in.computes_size());
}

Shape follow_cast(const Operands& in, const Wanted& wanted) {
  if (wanted.type == DataType::Bool) return each<is_nonzero>(in, wanted);
  require(!in[0].from_data || in.range(0).within(integer_range(wanted.type)), "the elements may wrap");
  return elements_of(in, 0);
}

}  // namespace

void define_casts(Registry& ops) {
  ops.define("Cast CastLike", {.traits = kConverts | kMayOverflow,
                               .describe = describe_cast,
                               .compute = compute_cast,
                               .range = of_cast,
                               .follow = follow_cast});
  ops.define("Cast", {.traits = kElementwise, .always_folds = [](const Operands& in, const Wanted& wanted) {
                        return !is_float(in[0].type) || is_float(wanted.type);
                      }});
  ops.define("CastLike", {.unread = {1}});
  ops.define("BitCast", {});
  ops.define("QuantizeLinear DequantizeLinear DynamicQuantizeLinear", {.traits = kTypeBound});
  ops.define("DynamicQuantizeLinear", {.traits = kJumps});
  ops.define(
      "DequantizeLinear",
      {.describe = describe_dequantize, .compute = compute_dequantize, .always_folds = has_scale_per_tensor_or_axis});
}

}  // namespace onnxfit::inference
