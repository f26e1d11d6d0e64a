#include "verify/compare.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "support/text.h"

namespace onnxfit {
namespace {

struct Precision {
  DataType type;
  double relative;  // Some hundred roundings for the wide types, and some ten for the narrow ones.
  double noise;     // What is left when numbers near 1 cancel.
};

// The coarsest first. A double's allows for the attributes of ops, which are floats.
constexpr std::array<Precision, 4> kPrecisions = {{
    {DataType::BFloat16, 4e-2, 8e-3},
    {DataType::Float16, 1e-2, 1e-3},
    {DataType::Float, 1e-4, 1e-6},
    {DataType::Double, 1e-6, 5e-7},
}};

const Precision& coarser_precision(DataType a, DataType b) {
  return *std::ranges::find_if(kPrecisions, [&](const Precision& row) {
    return row.type == a || row.type == b || row.type == DataType::Double;
  });
}

/// The median of the distinct magnitudes, so that neither zeros nor a mask's -1e38 count, however many they are.
double typical_size(const Tensor& tensor) {
  constexpr std::int64_t kSamples = 4096;
  std::vector<double> sizes;
  for (std::int64_t i = 0; i < tensor.size(); i += (tensor.size() / kSamples) | 1) {
    if (const double size = std::abs(tensor.real(i)); std::isfinite(size) && size > 0) sizes.push_back(size);
  }
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes.empty() ? 0 : sizes[(sizes.size() - 1) / 2];
}

struct Margin {
  double absolute = 0;
  double relative = 0;
  double largest = std::numeric_limits<double>::infinity();  // Of the expected type, which overflows beyond it.

  bool covers(double expected, double actual) const {
    if (expected == actual || (std::isnan(expected) && std::isnan(actual))) return true;
    if (std::isinf(expected) && std::abs(actual) > largest) return std::signbit(expected) == std::signbit(actual);
    return std::isfinite(expected) && std::abs(actual - expected) <= absolute + relative * std::abs(expected);
  }
};

Margin margin_for(const Tensor& expected, DataType actual, const Tolerance& tolerance) {
  if (!is_float(expected.type())) return {};
  const Precision& precision = coarser_precision(coarser(expected.type(), actual), tolerance.computed_in);
  const double size = typical_size(expected);
  // Where many elements are all tiny, that is their scale and not noise, which would drown them.
  const bool tiny = size > 0 && size < precision.noise * 100 && expected.size() >= 8;
  const double noise = tiny ? size / 100 : precision.noise;
  return {tolerance.atol.value_or(noise + precision.relative * size) + tolerance.slack,
          tolerance.rtol.value_or(precision.relative), finite_range(expected.type()).max};
}

std::string element_text(const Tensor& tensor, std::int64_t index) {
  if (!is_float(tensor.type())) return to_text(tensor.integer(index));
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), tensor.real(index), std::chars_format::general, 7).ptr};
}

Ints position(const Ints& dims, std::int64_t index) {
  Ints place(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; index /= dims[axis]) place[axis] = index % dims[axis];
  return place;
}

std::optional<std::string> tensor_difference(const Tensor& expected, const Tensor& actual, const Tolerance& tolerance) {
  if (expected.dims() != actual.dims()) return cat("its shape is ", actual.dims(), ", not ", expected.dims());
  if (expected == actual) return std::nullopt;
  if (!is_plain(expected.type()) || !is_plain(actual.type())) {
    if (expected.type() == actual.type()) return cat("its ", actual.type(), " elements differ");
    return cat("its type is ", actual.type(), ", not ", expected.type());
  }

  const bool integers = !is_float(expected.type()) && !is_float(actual.type());
  const Margin margin = margin_for(expected, actual.type(), tolerance);
  std::int64_t count = 0;
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    if (integers ? expected.integer(i) == actual.integer(i) : margin.covers(expected.real(i), actual.real(i))) continue;
    if (count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  return cat(element_text(actual, first), " instead of ", element_text(expected, first), " at ",
             position(expected.dims(), first), " (", count, " of ", counted(expected.size(), "element"), ")");
}

}  // namespace

DataType coarser(DataType a, DataType b) { return coarser_precision(a, b).type; }

std::optional<std::string> difference(const Datum& expected, const Datum& actual, const Tolerance& tolerance) {
  if (expected.kind == Datum::Kind::Opaque) return std::nullopt;  // The verdict says that it is not covered.
  if (expected.kind != actual.kind) return "it is another kind of value (a tensor, a sequence, an empty optional)";
  if (expected.items.size() != actual.items.size()) {
    return cat("it holds ", counted(actual.items.size(), "tensor"), ", not ", expected.items.size());
  }
  for (std::size_t i = 0; i < expected.items.size(); ++i) {
    if (auto found = tensor_difference(*expected.items[i], *actual.items[i], tolerance)) {
      return expected.kind == Datum::Kind::Sequence ? cat("in item ", i, ", ", *found) : found;
    }
  }
  return std::nullopt;
}

std::optional<std::string> difference(const Data& expected, const Data& actual, const Tolerance& tolerance) {
  for (const auto& [name, datum] : expected) {
    const auto other = actual.find(name);
    if (other == actual.end()) return cat("'", name, "' is missing");
    if (const auto found = difference(datum, other->second, tolerance)) return cat("'", name, "' differs: ", *found);
  }
  return std::nullopt;
}

}  // namespace onnxfit
