// Quantized matrix products and convolutions.
#include <algorithm>
#include <cmath>

#include "passes/quantization/levels.h"
#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

/// A scale or a zero point in this type. A list of them runs along the axis that has `later_axes` after it.
Val along(Builder& b, Val parameter, DataType type, int later_axes) {
  const bool is_list = parameter.rank() == 1 && parameter.dim(0) != 1;
  return b.cast(is_list ? b.place(parameter, 0, later_axes + 1) : parameter, type);
}

Replacement matmul_integer(Builder& b, const Match& node) {
  return b.matmul(centred(b, node.input(0), node.input(2), DataType::Int32, 1),
                  centred(b, node.input(1), node.input(3), DataType::Int32, 0));
}

double magnitude(Val x) { return std::max(-x.range().min, x.range().max); }

/// A bound on the sum of the magnitudes in any column of `right`.
double column_bound(Val right) {
  const TensorPtr& weights = right.facts().constant;
  const std::optional<std::int64_t> rows = (*right.facts().shape)[right.rank() - 2].value();
  if (!rows) return INFINITY;
  if (!weights || right.rank() != 2) return static_cast<double>(*rows) * magnitude(right);
  std::vector<double> sums(weights->dims()[1]);
  for (std::int64_t i = 0; i < weights->size(); ++i) sums[i % std::ssize(sums)] += std::abs(weights->real(i));
  return sums.empty() ? 0 : std::ranges::max(sums);
}

/// Pads an axis with zeros to `count` runs of `length`, and puts the runs ahead of the last two axes.
Val in_runs(Builder& b, Val x, int axis, Val count, std::int64_t length) {
  const Val extra = count * length - b.dim(x, axis);
  if (!extra.is_constant() || extra.number() != 0) {
    x = b.op(
        "Pad",
        {x, b.list({b.ints(Ints(x.rank() + axis)), b.promise(extra, {.min = 0}), b.ints(Ints(x.rank() - axis - 1))})});
  }
  return b.move_axis(b.reshape(x, {b.dims(x, 0, axis), count, length, b.dims(x, axis + 1)}), axis, -3);
}

Replacement matmul_exact_float(Builder& b, const Match& node) {
  constexpr std::int64_t kRun = 256;  // So many products of 255 and 255 stay below 2^24.
  const double limit = integer_range(DataType::Float).max;
  const Val left = node.input(0);
  const Val right = node.input(1);
  if (!is_integer(left.type()) || left.rank() < 2 || right.rank() < 2) return {};
  if (!(magnitude(left) * magnitude(right) * kRun <= limit)) return {};
  needs_float32(b, "An integer MatMul is computed in floats.");
  const Val a = b.cast(left, DataType::Float);
  const Val w = b.cast(right, DataType::Float);
  if (magnitude(left) * column_bound(right) <= limit) return b.cast(b.matmul(a, w), left.type());
  const Val count = (b.dim(w, -2) + (kRun - 1)) / kRun;
  const Val sums = b.matmul(in_runs(b, a, a.rank() - 1, count, kRun), in_runs(b, w, w.rank() - 2, count, kRun));
  return b.reduce("ReduceSum", b.cast(sums, left.type()), {-3}, false);
}

Replacement conv_integer(Builder& b, const Match& node) {
  const Val weights = centred(b, node.input(1), node.input(3), DataType::Float, node.input(1).rank() - 1);
  constexpr double kLargestProduct = 255 * 255;
  const Val terms = b.count(weights, 1);
  if (!terms.is_constant() || terms.number() * kLargestProduct > integer_range(DataType::Float).max) {
    b.assume("float-exact-integers", "integers that pass through a float are at most 2^24 in magnitude");
  }
  needs_float32(b, "An integer Conv is computed in floats.");
  const Val sums =
      b.op("Conv", {centred(b, node.input(0), node.input(2), DataType::Float, 0), weights}, node.node().attributes);
  return b.cast(sums, DataType::Int32);
}

/// The output of a QLinear op, from the sums of its integers' products and the scale of those.
Val requantize(Builder& b, const Match& node, Val sums, Val scale) {
  const Val steps = b.cast(sums, DataType::Float) * (scale / b.cast(node.input(6), DataType::Float));
  return b.op("QuantizeLinear", {steps, b.scalar(1, DataType::Float), b.reshape(node.input(7), {})});
}

Replacement qlinear(Builder& b, const Match& node) {
  const Vals integers = {node.input(0), node.input(3), node.input(2), node.input(5)};
  if (node.op() == "QLinearMatMul") {
    return requantize(b, node, b.op("MatMulInteger", integers),
                      along(b, node.input(1), DataType::Float, 1) * along(b, node.input(4), DataType::Float, 0));
  }
  const int spatial = node.input(3).rank() - 2;
  Val sums = b.op("ConvInteger", integers, node.node().attributes);
  if (node.input(8)) sums = sums + b.place(node.input(8), 0, spatial + 1);
  return requantize(b, node, sums, node.input(1) * along(b, node.input(4), DataType::Float, spatial));
}

}  // namespace

Val centred(Builder& b, Val levels, Val zero, DataType type, int later_axes) {
  if (!is_integer(levels.type())) decline(cat("its elements are ", levels.type()));
  return zero ? b.cast(levels, type) - along(b, zero, type, later_axes) : b.cast(levels, type);
}

extern const Rule kMatMulInteger = {
    .name = "matmul-integer",
    .ops = "MatMulInteger",
    .summary = "Subtracts the zero points, and multiplies in int32.",
    .details = R"(
    MatMulInteger(a, b, a0, b0)  ->  MatMul(Cast<int32>(a) - a0, Cast<int32>(b) - b0)
)",
    .rewrite = matmul_integer,
};

extern const Rule kMatMulExactFloat = {
    .name = "matmul-exact-float",
    .ops = "MatMul",
    .summary = "Multiplies matrices of small integers, such as quantized ones, in float.",
    .details = R"(
    MatMul(a: int32, b)  ->  Cast<int32>(MatMul(Cast<float>(a), Cast<float>(b)))

Where a sum could pass 2^24, each run of 256 terms is summed on its own, and the runs are added as integers.
)",
    .rewrite = matmul_exact_float,
};

extern const Rule kConvInteger = {
    .name = "conv-integer",
    .ops = "ConvInteger",
    .fidelity = Fidelity::Conditional,
    .summary = "Subtracts the zero points, and convolves in float.",
    .details = R"(
    ConvInteger(x, w, x0, w0)  ->  Cast<int32>(Conv(Cast<float>(x) - x0, Cast<float>(w) - w0))

It is exact for up to 258 weights per output. Beyond that it assumes that the sums stay within 2^24.
)",
    .rewrite = conv_integer,
};

extern const Rule kQLinear = {
    .name = "qlinear",
    .ops = "QLinearConv QLinearMatMul",
    .fidelity = Fidelity::Rounding,
    .summary = "Splits a QLinear op into its integer op and a QuantizeLinear.",
    .details = R"(
    QLinearMatMul(a, b)  ->  QuantizeLinear(MatMulInteger(a, b) * a_scale * b_scale / y_scale)
)",
    .rewrite = qlinear,
};

}  // namespace onnxfit
