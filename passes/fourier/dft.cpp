#include <algorithm>
#include <cmath>
#include <numbers>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostWeights = 1 << 25;

/// A transform, as a linear map. A number has one part if it is real, and two if it is complex.
struct Transform {
  std::int64_t length;
  bool inverse;
  bool onesided;

  /// Whether it makes a real signal of one side of a spectrum.
  bool mirrors() const { return inverse && onesided; }
  std::int64_t half() const { return length / 2 + 1; }
  std::int64_t inputs() const { return mirrors() ? half() : length; }
  std::int64_t outputs() const { return onesided && !inverse ? half() : length; }
  std::int64_t output_parts() const { return mirrors() ? 1 : 2; }

  /// What part `from` of input `j` adds to part `to` of output `k`.
  double weight(std::int64_t j, std::int64_t from, std::int64_t k, std::int64_t to) const {
    const double turns = static_cast<double>(j * k % length) / static_cast<double>(length);
    const double angle = (inverse ? 2 : -2) * std::numbers::pi * turns;
    const double copies = mirrors() && j != 0 && 2 * j != length ? 2 : 1;
    const double rotation = from == to ? std::cos(angle) : static_cast<double>(to - from) * std::sin(angle);
    return inverse ? rotation * copies / static_cast<double>(length) : rotation;
  }
};

TensorPtr matrix_of(const Transform& transform, std::int64_t inputs, std::int64_t parts, DataType type) {
  const std::int64_t rows = inputs * parts;
  const std::int64_t columns = transform.outputs() * transform.output_parts();
  if (rows * columns > kMostWeights) decline(cat("its matrix would have more than ", kMostWeights, " elements"));
  std::vector<double> weights;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t k = 0; k < transform.outputs(); ++k) {
      for (std::int64_t to = 0; to < transform.output_parts(); ++to) {
        weights.push_back(transform.weight(row / parts, row % parts, k, to));
      }
    }
  }
  return Tensor::of_reals(type, {rows, columns}, weights);
}

Replacement dft(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const int last = x.rank() - 2;
  const int axis = node.input(2) ? x.axis(node.input(2).ints("its axis").at(0)) : last;
  const bool inverse = node.integer("inverse") != 0;
  const bool onesided = node.integer("onesided") != 0;
  const std::int64_t size = x.size(axis);
  const std::int64_t parts = x.size(-1);
  const std::int64_t usual_length = inverse && onesided ? 2 * (size - 1) : size;
  const Transform transform{node.input(1) ? node.input(1).ints("its length").at(0) : usual_length, inverse, onesided};
  if (axis > last || parts < 1 || parts > 2) decline("its last axis does not hold just real and imaginary parts");
  if (size < 1 || transform.length < 1 || transform.length > kMostWeights) decline("its length is 0, or too large");

  const std::int64_t used = std::min(size, transform.inputs());
  const Val signals = b.move_axis(used < size ? b.slice(x, axis, 0, used) : x, axis, last);
  const Val y = b.matmul(b.merge(signals, last, last + 2), b.constant(matrix_of(transform, used, parts, x.type())));
  return b.move_axis(b.reshape(y, {b.dims(y, 0, last), transform.outputs(), transform.output_parts()}), last, axis);
}

}  // namespace

extern const Rule kDft = {
    .name = "dft",
    .ops = "DFT",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Multiplies by a matrix of cosines and sines.",
    .details = R"(
    DFT(x)  ->  MatMul(x, exp(-2 pi i j k / length))

The length must be static. The matrix grows with its square: for a real signal and one side of the spectrum, it takes
1 MiB at a length of 512 and 64 MiB at 4096. One of more than 2^25 elements is declined.
)",
    .rewrite = dft,
};

}  // namespace onnxfit
