#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// A matrix of unsigned numbers of 2, 4 or 8 bits. The first number of a byte is in its lowest bits.
class PackedRows {
 public:
  /// Each row starts at a byte of its own. Declines unless that is just what `tensor` holds.
  PackedRows(const Tensor& tensor, std::int64_t rows, std::int64_t columns, std::int64_t bits, std::string_view what)
      : bytes_(tensor.bytes()), bits_(bits) {
    const bool is_sane = (bits == 2 || bits == 4 || bits == 8) && rows > 0 && columns > 0 && columns <= Builder::kEnd;
    width_ = is_sane ? (columns * bits + 7) / 8 : 0;
    if (!is_sane || element_count({rows, width_}) != std::ssize(bytes_)) {
      decline(cat("its ", what, " are not of the size that its attributes give"));
    }
  }

  int at(std::int64_t row, std::int64_t column) const {
    const std::int64_t bit = column * bits_;
    return static_cast<unsigned char>(bytes_[row * width_ + bit / 8]) >> bit % 8 & ((1 << bits_) - 1);
  }

 private:
  std::string_view bytes_;
  std::int64_t bits_;
  std::int64_t width_ = 0;
};

/// The lowest `bits` bits of `number(row, column)`, end to end. Each row starts at a byte of its own if `by_row`.
template <typename Number>
std::string pack(std::int64_t rows, std::int64_t columns, std::int64_t bits, bool by_row, const Number& number) {
  const std::int64_t stride = by_row ? (columns * bits + 7) / 8 * 8 : columns * bits;
  std::string bytes((rows * stride + 7) / 8, '\0');
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t bit = row * stride + column * bits;
      bytes[bit / 8] = static_cast<char>(bytes[bit / 8] | (number(row, column) & ((1 << bits) - 1)) << bit % 8);
    }
  }
  return bytes;
}

}  // namespace onnxfit
