#include "graph/tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <type_traits>

#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {
namespace {

static_assert(std::endian::native == std::endian::little, "raw_data is little-endian");

struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(double value) {
    const auto wide = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    const std::uint32_t nearest_even = wide + 0x7fff + ((wide >> 16) & 1);
    bits = std::isnan(value) ? 0x7fc0 : nearest_even >> 16;
  }
  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Calls `visit` with a value of the C++ type that stores `type`.
template <typename Visit>
auto with_storage(DataType type, const Visit& visit) {
  // clang-format off
  switch (type) {
    case DataType::Float: return visit(float{});
    case DataType::Double: return visit(double{});
    case DataType::Float16: return visit(_Float16{});
    case DataType::BFloat16: return visit(BFloat16{});
    case DataType::Int8: return visit(std::int8_t{});
    case DataType::Int16: return visit(std::int16_t{});
    case DataType::Int32: return visit(std::int32_t{});
    case DataType::Int64: return visit(std::int64_t{});
    case DataType::Bool:
    case DataType::UInt8: return visit(std::uint8_t{});
    case DataType::UInt16: return visit(std::uint16_t{});
    case DataType::UInt32: return visit(std::uint32_t{});
    case DataType::UInt64: return visit(std::uint64_t{});
    default: throw std::logic_error(cat("cannot compute with elements of type ", type));
  }
  // clang-format on
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    const auto real = static_cast<double>(value);
    if (std::isnan(real)) return 0;
    if (real <= static_cast<double>(Limits::min())) return Limits::min();
    return real >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<To>(real);
  } else if constexpr (std::is_same_v<To, float> && std::is_integral_v<From>) {
    return static_cast<float>(value);  // Going through double would round twice.
  } else {
    return static_cast<To>(static_cast<double>(value));
  }
}

template <typename Number>
std::string encode(DataType type, const std::vector<Number>& values) {
  return with_storage(type, [&]<typename Stored>(Stored) {
    std::string bytes(values.size() * sizeof(Stored), '\0');
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto stored = convert<Stored>(type == DataType::Bool ? static_cast<Number>(values[i] != 0) : values[i]);
      std::memcpy(&bytes[i * sizeof(Stored)], &stored, sizeof(Stored));
    }
    return bytes;
  });
}

/// For weights, which would take five times their memory on the way through doubles.
std::string halved(std::string_view floats) {
  std::string halves(floats.size() / 2, '\0');
  for (std::size_t i = 0; i < floats.size() / sizeof(float); ++i) {
    float wide = 0;
    std::memcpy(&wide, &floats[i * sizeof(float)], sizeof(float));
    const auto narrow = static_cast<_Float16>(wide);
    std::memcpy(&halves[i * sizeof(narrow)], &narrow, sizeof(narrow));
  }
  return halves;
}

template <typename Number>
Number decode(const Tensor& tensor, std::int64_t index) {
  if (index < 0 || index >= tensor.size()) throw std::out_of_range("a tensor was read past its end");
  return with_storage(tensor.type(), [&]<typename Stored>(Stored stored) {
    std::memcpy(static_cast<void*>(&stored), &tensor.bytes()[index * sizeof(Stored)], sizeof(Stored));
    return convert<Number>(stored);
  });
}

template <typename Number>
std::vector<Number> decode_all(const Tensor& tensor) {
  std::vector<Number> values(tensor.size());
  if (values.empty()) return values;
  with_storage(tensor.type(), [&, bytes = tensor.bytes().data()]<typename Stored>(Stored stored) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(static_cast<void*>(&stored), bytes + i * sizeof(Stored), sizeof(Stored));
      values[i] = convert<Number>(stored);
    }
  });
  return values;
}

}  // namespace

std::optional<std::int64_t> element_count(const Ints& dims) {
  std::int64_t count = 1;
  for (const std::int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(count, dim, &count)) return std::nullopt;
  }
  return count;
}

std::shared_ptr<Tensor> Tensor::make(DataType type, Ints dims) {
  auto tensor = std::make_shared<Tensor>();
  tensor->type_ = type;
  tensor->size_ = element_count(dims).value();
  tensor->dims_ = std::move(dims);
  return tensor;
}

TensorPtr Tensor::of_bytes(DataType type, Ints dims, std::string bytes) {
  auto tensor = make(type, std::move(dims));
  if (is_plain(type) && bytes.size() != static_cast<std::size_t>(tensor->size_) * (bit_width(type) / 8)) {
    throw std::logic_error(cat(bytes.size(), " bytes do not make a ", type, tensor->dims_));
  }
  tensor->bytes_ = std::move(bytes);
  return tensor;
}

TensorPtr Tensor::of_file(DataType type, Ints dims, FileSpan span) {
  auto tensor = make(type, std::move(dims));
  tensor->span_ = std::make_shared<const FileSpan>(std::move(span));
  return tensor;
}

TensorPtr Tensor::of_recipe(DataType type, Ints dims, Recipe recipe) {
  auto tensor = make(type, std::move(dims));
  tensor->recipe_ = std::make_shared<Recipe>(std::move(recipe));
  return tensor;
}

std::int64_t Tensor::byte_size() const {
  if (recipe_) return size_ * (bit_width(type_) / 8);
  return span_ ? span_->length : std::ssize(bytes_);
}

TensorPtr Tensor::of_strings(Ints dims, std::vector<std::string> strings) {
  auto tensor = make(DataType::String, std::move(dims));
  tensor->strings_ = std::move(strings);
  return tensor;
}

TensorPtr Tensor::of_ints(DataType type, Ints dims, const Ints& values) {
  return of_bytes(type, std::move(dims), encode(type, values));
}

TensorPtr Tensor::of_reals(DataType type, Ints dims, const std::vector<double>& values) {
  return of_bytes(type, std::move(dims), encode(type, values));
}

TensorPtr Tensor::list(const Ints& values) {
  return of_ints(DataType::Int64, {static_cast<std::int64_t>(values.size())}, values);
}

std::string_view Tensor::bytes() const {
  if (recipe_ && recipe_->compute) {
    const TensorPtr computed = recipe_->compute();
    bytes_ = computed.use_count() == 1 && !computed->span_ && !computed->recipe_ ? std::move(computed->bytes_)
                                                                                 : std::string(computed->bytes());
    recipe_->compute = nullptr;  // That lets go of what it was computed from.
  }
  if (span_ && bytes_.empty()) {
    std::string read(span_->length, '\0');
    std::ifstream file(span_->path, std::ios::binary);
    if (!file.seekg(span_->offset).read(read.data(), span_->length)) {
      throw InputError(cat(span_->path, ": the file changed or vanished while it was being read; try again"));
    }
    bytes_ = std::move(read);
  }
  return bytes_;
}

double Tensor::real(std::int64_t index) const { return decode<double>(*this, index); }
std::int64_t Tensor::integer(std::int64_t index) const { return decode<std::int64_t>(*this, index); }
std::vector<double> Tensor::reals() const { return decode_all<double>(*this); }
Ints Tensor::integers() const { return decode_all<std::int64_t>(*this); }

TensorPtr Tensor::cast(DataType type) const {
  if (type_ == DataType::Float && type == DataType::Float16) return of_bytes(type, dims_, halved(bytes()));
  const bool through_reals = is_float(type_) || (type_ == DataType::UInt64 && is_float(type));
  return through_reals ? of_reals(type, dims_, reals()) : of_ints(type, dims_, integers());
}

TensorPtr Tensor::reshaped(Ints dims) const {
  if (element_count(dims) != size_) throw std::logic_error(cat("cannot reshape ", dims_, " to ", dims));
  auto tensor = std::make_shared<Tensor>(*this);
  if (recipe_) tensor->recipe_ = std::make_shared<Recipe>(*recipe_);
  tensor->dims_ = std::move(dims);
  return tensor;
}

bool Tensor::operator==(const Tensor& other) const {
  return type_ == other.type_ && dims_ == other.dims_ && strings_ == other.strings_ && bytes() == other.bytes();
}

}  // namespace onnxfit
