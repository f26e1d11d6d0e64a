#include "analysis/ops/numbers.h"

#include <algorithm>
#include <cmath>

#include "analysis/ops/positions.h"

namespace onnxfit::analysis {
namespace {

template <typename Number>
std::vector<Number> spread(std::vector<Number> values, const Ints& from, const Ints& to) {
  if (from == to) return values;
  const Ints positions = broadcast_positions(from, to);
  std::vector<Number> result(positions.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = values[positions[i]];
  return result;
}

}  // namespace

Ints integers_as(const Operands& in, std::size_t index, const Ints& dims) {
  const Tensor& tensor = in.tensor(index);
  require(is_plain(tensor.type()) && !is_float(tensor.type()), "it mixes integers and ", tensor.type());
  Ints values = tensor.integers();
  require(tensor.type() != DataType::UInt64 || std::ranges::all_of(values, [](auto value) { return value >= 0; }),
          "an element exceeds int64");
  return spread(std::move(values), tensor.dims(), dims);
}

Reals reals_as(const Operands& in, std::size_t index, const Ints& dims) {
  const Tensor& tensor = in.tensor(index);
  require(is_plain(tensor.type()), "it computes with ", tensor.type());
  return spread(tensor.reals(), tensor.dims(), dims);
}

TensorPtr store(const Wanted& wanted, const Reals& values) {
  if (!is_plain(wanted.type)) return nullptr;
  if (is_integer(wanted.type)) {
    const Range range = integer_range(wanted.type);
    const auto fits = [&](double value) { return std::trunc(value) >= range.min && value < range.max + 1; };
    if (!std::ranges::all_of(values, fits)) return nullptr;
  }
  return Tensor::of_reals(wanted.type, wanted.dims, values);
}

TensorPtr store(const Wanted& wanted, const Ints& values) {
  return is_plain(wanted.type) ? Tensor::of_ints(wanted.type, wanted.dims, values) : nullptr;
}

double real_min(double a, double b) { return a <= b || std::isnan(a) ? a : b; }
double real_max(double a, double b) { return a >= b || std::isnan(a) ? a : b; }

}  // namespace onnxfit::analysis
