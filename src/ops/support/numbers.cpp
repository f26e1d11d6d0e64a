#include "ops/support/numbers.h"

#include <algorithm>
#include <cmath>

#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

template <typename Number>
std::vector<Number> spread(std::vector<Number> values, const Ints& from, const Ints& to) {
  if (from == to) return values;
  const Ints positions = broadcast_positions(from, to);
  std::vector<Number> result(positions.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = values[positions[i]];
  return result;
}

template <typename Number>
std::vector<Number> fold_inputs(const Operands& in, const Ints& dims, Number (*function)(Number, Number),
                                std::vector<Number> (*read)(const Operands&, std::size_t, const Ints&)) {
  require(function && !in.node.attribute("axis"), "it is not defined for such operands");
  std::vector<Number> result = read(in, 0, dims);
  for (std::size_t i = 1; i < in.count(); ++i)
    std::ranges::transform(result, read(in, i, dims), result.begin(), function);
  return result;
}

template <typename Number>
TensorPtr store_each(const Wanted& wanted, std::vector<Number> values, Number (*function)(Number)) {
  if (!function) return nullptr;
  for (Number& value : values) value = function(value);
  return store(wanted, values);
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

TensorPtr mapped(const Operands& in, const Wanted& wanted, double (*real)(double), Int (*integer)(Int)) {
  return is_float(in[0].type) ? store_each(wanted, reals_as(in, 0, wanted.dims), real)
                              : store_each(wanted, integers_as(in, 0, wanted.dims), integer);
}

Reals combined_reals(const Operands& in, const Wanted& wanted, double (*real)(double, double)) {
  return fold_inputs(in, wanted.dims, real, reals_as);
}

TensorPtr combined(const Operands& in, const Wanted& wanted, double (*real)(double, double), Int (*integer)(Int, Int)) {
  if (is_float(in[0].type)) return store(wanted, combined_reals(in, wanted, real));
  return store(wanted, fold_inputs(in, wanted.dims, integer, integers_as));
}

double real_min(double a, double b) { return a <= b || std::isnan(a) ? a : b; }
double real_max(double a, double b) { return a >= b || std::isnan(a) ? a : b; }

}  // namespace onnxfit::inference
