// Changes to casts and quantization. Most new attributes matter only for the types that came with them.
#include <cmath>

#include "opset/changes/steps.h"

namespace onnxfit::steps {
namespace {

DataType type_attribute(const Spelling& s, std::string_view name) {
  const std::int64_t number = s.integer(name);
  return number > 0 && number < kDataTypeCount ? static_cast<DataType>(number) : DataType::Undefined;
}

/// What a Cast, a CastLike or a QuantizeLinear converts to.
DataType result_type(const Spelling& s) {
  if (s.node().is("Cast")) return type_attribute(s, "to");
  if (s.node().is("CastLike")) return s.input(1)->type;
  if (s.input(2)) return s.input(2)->type;
  return s.integer("output_dtype") == 0 ? DataType::UInt8 : type_attribute(s, "output_dtype");
}

bool may_be_float8(DataType type) { return type == DataType::Undefined || (bit_width(type) == 8 && !is_plain(type)); }

bool may_be_infinite(const Facts& facts) {
  if (is_integer(facts.type) || facts.type == DataType::Bool) return false;
  return std::isinf(facts.range.min) || std::isinf(facts.range.max);
}

}  // namespace

void float8_saturation(Spelling& s) {
  if (!may_be_float8(result_type(s))) s.unset("saturate");
}

void cast_round_mode(Spelling& s) {
  const DataType to = result_type(s);
  if (to != DataType::Float8E8M0 && to != DataType::Undefined) s.unset("round_mode");
  const bool lacks_infinity = to == DataType::Float8E4M3FNUZ || to == DataType::Float8E5M2FNUZ;
  if (lacks_infinity && s.integer("saturate") != 0 && may_be_infinite(*s.input(0))) {
    s.refuse(s.rising() ? "it turns an infinity into this type's largest number, not into NaN"
                        : "it turns an infinity into NaN, not into this type's largest number");
  }
}

void per_axis_quantization(Spelling& s) {
  if (s.rising()) return;
  s.unset("axis");
  for (const std::size_t index : {1, 2}) {
    if (!s.input(index) || s.input(index)->rank() == 0) continue;
    s.require(has_size(*s.input(index), 1), "it has one scale for the whole tensor, not one for each slice");
    s.set_input(index, s.constant(index)->reshaped({}));
  }
}

// Without the attribute, the zero point gives the type.
void quantize_output_type(Spelling& s) {
  if (s.rising()) return;
  const DataType type = result_type(s);
  if (!s.input(2) && type != DataType::UInt8) {
    const std::optional<Ints> dims = s.input(1)->dims();
    const std::optional<std::int64_t> count = dims ? element_count(*dims) : std::nullopt;
    s.require(bit_width(type) == 8, "it quantizes only to types of 8 bits");
    s.require(count && *count <= kMostElementsMade, "it needs a zero point, so its scale must be small and static");
    s.set_input(2, Tensor::of_bytes(type, *dims, std::string(*count, '\0')));
  }
  s.unset("output_dtype");
}

void quantize_precision(Spelling& s) {
  if (s.integer("precision") == 0) return;
  s.require(type_attribute(s, "precision") == s.type(1), "it divides in the type of its scale");
  s.unset("precision");
}

void dequantize_output_type(Spelling& s) {
  if (s.integer("output_dtype") == 0) return;
  s.require(type_attribute(s, "output_dtype") == s.type(1), "its output has the type of its scale");
  s.unset("output_dtype");
}

void range_stash_type(Spelling& s) {
  const DataType type = s.input(0)->type;
  if (type != DataType::Float16 && type != DataType::BFloat16) s.unset("stash_type");
}

}  // namespace onnxfit::steps
