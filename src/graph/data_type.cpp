#include "graph/data_type.h"

#include <array>
#include <cmath>

#include "support/text.h"

namespace onnxfit {
namespace {

enum class Family { Other, Float, Signed, Unsigned, Bool };

struct Traits {
  std::string_view name;
  int bits = 0;
  Family family = Family::Other;
  int digits = 0;  // Of a float's significand.
  double largest = 0;
};

constexpr std::array<Traits, kDataTypeCount> kTraits = {{
    {"undefined"},
    {"float", 32, Family::Float, 24, std::numeric_limits<float>::max()},
    {"uint8", 8, Family::Unsigned},
    {"int8", 8, Family::Signed},
    {"uint16", 16, Family::Unsigned},
    {"int16", 16, Family::Signed},
    {"int32", 32, Family::Signed},
    {"int64", 64, Family::Signed},
    {"string"},
    {"bool", 8, Family::Bool},
    {"float16", 16, Family::Float, 11, 65504},
    {"double", 64, Family::Float, 53, std::numeric_limits<double>::max()},
    {"uint32", 32, Family::Unsigned},
    {"uint64", 64, Family::Unsigned},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16, Family::Float, 8, 0x1.fep127},
    {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8},
    {"float8e5m2", 8},
    {"float8e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4e2m1", 4},
    {"float8e8m0", 8},
    {"uint2", 2},
    {"int2", 2},
}};

bool is_known(DataType type) { return static_cast<std::size_t>(type) < kTraits.size(); }
const Traits& traits(DataType type) { return kTraits[is_known(type) ? static_cast<std::size_t>(type) : 0]; }

}  // namespace

std::string to_text(DataType type) {
  return is_known(type) ? std::string(traits(type).name) : cat("type ", static_cast<int>(type));
}

std::optional<DataType> parse_data_type(std::string_view name) {
  if (name == "float32") return DataType::Float;
  if (name == "float64") return DataType::Double;
  if (name == "half") return DataType::Float16;
  for (int i = 1; i < kDataTypeCount; ++i) {
    if (kTraits[i].name == name) return static_cast<DataType>(i);
  }
  return std::nullopt;
}

int bit_width(DataType type) { return traits(type).bits; }
bool is_float(DataType type) { return traits(type).family == Family::Float; }
bool is_integer(DataType type) { return traits(type).family == Family::Signed || is_unsigned(type); }
bool is_unsigned(DataType type) { return traits(type).family == Family::Unsigned; }
bool is_plain(DataType type) { return traits(type).family != Family::Other; }

bool holds_every(DataType wide, DataType narrow) {
  if (wide == narrow) return true;
  if (!is_plain(wide) || !is_plain(narrow)) return false;
  if (!is_float(narrow)) return integer_range(narrow).within(integer_range(wide));
  return traits(wide).digits >= traits(narrow).digits && traits(wide).largest >= traits(narrow).largest;
}

Range finite_range(DataType type) {
  return is_float(type) ? Range{-traits(type).largest, traits(type).largest} : integer_range(type);
}

Range integer_range(DataType type) {
  const Traits& of = traits(type);
  switch (of.family) {
    case Family::Float:
      return {-std::ldexp(1, of.digits), std::ldexp(1, of.digits)};
    case Family::Signed:
      return {-std::ldexp(1, of.bits - 1), std::ldexp(1, of.bits - 1) - 1};
    case Family::Unsigned:
      return {0, std::ldexp(1, of.bits) - 1};
    case Family::Bool:
      return {0, 1};
    case Family::Other:
      break;
  }
  return {};
}

}  // namespace onnxfit
