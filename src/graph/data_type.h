// Element types, and ranges of the numbers that they hold.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace onnxfit {

/// The numbers are those of TensorProto.DataType.
enum class DataType : std::int32_t {
  Undefined,
  Float,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  UInt4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  UInt2,
  Int2,
};
inline constexpr int kDataTypeCount = static_cast<int>(DataType::Int2) + 1;

/// The name in ONNX's text syntax: "float", "int64", "bool".
std::string to_text(DataType type);
/// Reads what `to_text` writes, and "float32", "float64" and "half".
std::optional<DataType> parse_data_type(std::string_view name);

/// The width of one element; 0 for strings and unknown types.
int bit_width(DataType type);
/// float16, bfloat16, float or double.
bool is_float(DataType type);
/// An integer of 8 to 64 bits.
bool is_integer(DataType type);
bool is_unsigned(DataType type);
/// A float, an integer or bool: the types whose elements a Tensor can read and write as numbers.
bool is_plain(DataType type);
/// Whether every value of `narrow` is also a value of `wide`.
bool holds_every(DataType wide, DataType narrow);

/// Inclusive bounds on the elements of a tensor. They say nothing about NaN.
struct Range {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();

  bool within(const Range& outer) const { return min >= outer.min && max <= outer.max; }
  Range intersect(const Range& other) const {
    return {min > other.min ? min : other.min, max < other.max ? max : other.max};
  }
  bool operator==(const Range&) const = default;
};

/// The lowest and highest finite value of a plain type.
Range finite_range(DataType type);
/// The range in which a plain type holds every integer.
Range integer_range(DataType type);

}  // namespace onnxfit
