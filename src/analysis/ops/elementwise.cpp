// Ops that make each element of their result from the elements in the same place.
#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/ops/numbers.h"
#include "analysis/ops/positions.h"

namespace onnxfit::analysis {
namespace {

using Int = std::int64_t;

/// Before opset 7 the second operand is stretched to the first, along an `axis` of the node's choosing.
bool broadcasts_one_way(const Operands& in) { return in.integer("broadcast", 0) != 0; }

void describe_broadcast(const Operands& in, Results& out) {
  for (std::size_t i = 1; i < in.count() && out[0].type == DataType::Undefined; ++i) out[0].type = in[i].type;
  std::optional<Shape> shape = in[0].shape;
  for (std::size_t i = 1; i < in.count() && shape && !broadcasts_one_way(in); ++i) {
    shape = in[i].shape ? std::optional(broadcast(*shape, *in[i].shape)) : std::nullopt;
  }
  out[0].shape = std::move(shape);
}

void describe_power(const Operands& in, Results& out) {
  describe_broadcast(in, out);
  out[0].type = in[0].type;
}

void describe_test(const Operands& in, Results& out) {
  out[0].type = DataType::Bool;
  describe_broadcast(in, out);
}

void describe_where(const Operands& in, Results& out) {
  out[0].type = in[1].type == DataType::Undefined ? in[2].type : in[1].type;
  describe_broadcast(in, out);
}

void describe_cast(const Operands& in, Results& out) {
  out[0].type = in.node.op == "Cast" ? in.type("to", DataType::Undefined) : in[1].type;
  same_shape(in, out);
}

struct Unary {
  double (*real)(double) = nullptr;
  Int (*integer)(Int) = nullptr;
};

const OpTable<Unary>& unary_functions() {
  static const OpTable<Unary> table = {
      {"Abs", {[](double x) { return std::abs(x); }, [](Int x) { return wrapping_multiply(x, x < 0 ? -1 : 1); }}},
      {"Neg", {[](double x) { return -x; }, [](Int x) { return wrapping_multiply(x, -1); }}},
      {"Relu", {[](double x) { return real_max(x, 0); }, [](Int x) { return std::max<Int>(x, 0); }}},
      {"Sign",
       {[](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1, x); },
        [](Int x) { return std::clamp<Int>(x, -1, 1); }}},
      {"Not", {nullptr, [](Int x) -> Int { return x == 0; }}},
      {"BitwiseNot", {nullptr, [](Int x) { return ~x; }}},
      {"IsNaN", {[](double x) -> double { return std::isnan(x); }}},
      {"Floor", {[](double x) { return std::floor(x); }}},
      {"Ceil", {[](double x) { return std::ceil(x); }}},
      {"Round", {[](double x) { return std::nearbyint(x); }}},
      {"Reciprocal", {[](double x) { return 1 / x; }}},
      {"Sqrt", {[](double x) { return std::sqrt(x); }}},
      {"Exp", {[](double x) { return std::exp(x); }}},
      {"Log", {[](double x) { return std::log(x); }}},
      {"Erf", {[](double x) { return std::erf(x); }}},
      {"Sigmoid", {[](double x) { return 1 / (1 + std::exp(-x)); }}},
      {"Softplus", {[](double x) { return real_max(x, 0) + std::log1p(std::exp(-std::abs(x))); }}},
      {"Softsign", {[](double x) { return x / (1 + std::abs(x)); }}},
      {"Sin", {[](double x) { return std::sin(x); }}},
      {"Cos", {[](double x) { return std::cos(x); }}},
      {"Tan", {[](double x) { return std::tan(x); }}},
      {"Asin", {[](double x) { return std::asin(x); }}},
      {"Acos", {[](double x) { return std::acos(x); }}},
      {"Atan", {[](double x) { return std::atan(x); }}},
      {"Sinh", {[](double x) { return std::sinh(x); }}},
      {"Cosh", {[](double x) { return std::cosh(x); }}},
      {"Tanh", {[](double x) { return std::tanh(x); }}},
      {"Asinh", {[](double x) { return std::asinh(x); }}},
      {"Acosh", {[](double x) { return std::acosh(x); }}},
      {"Atanh", {[](double x) { return std::atanh(x); }}},
  };
  return table;
}

template <typename Number>
TensorPtr store_each(const Wanted& wanted, std::vector<Number> values, Number (*function)(Number)) {
  if (!function) return nullptr;
  for (Number& value : values) value = function(value);
  return store(wanted, values);
}

TensorPtr compute_unary(const Operands& in, const Wanted& wanted) {
  const Unary& function = *unary_functions().find(in.node);
  return is_float(in[0].type) ? store_each(wanted, reals_as(in, 0, wanted.dims), function.real)
                              : store_each(wanted, integers_as(in, 0, wanted.dims), function.integer);
}

Int divisor(Int number) {
  require(number != 0, "it divides by zero");
  return number;
}

Int quotient(Int a, Int b) { return b == -1 ? wrapping_multiply(a, -1) : a / divisor(b); }
Int remainder(Int a, Int b) { return b == -1 ? 0 : a % divisor(b); }

/// Has the sign of `b`.
Int modulus(Int a, Int b) {
  const Int rest = remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Int power(Int base, Int exponent) {
  const double exact = std::pow(static_cast<double>(base), static_cast<double>(exponent));
  require(exponent >= 0 && std::abs(exact) < 0x1p31, "runtimes differ on such a power");
  return std::llround(exact);
}

Int shift_count(Int count) {
  require(count >= 0 && count < 64, "it shifts by ", count);
  return count;
}

struct Binary {
  double (*real)(double, double) = nullptr;
  Int (*integer)(Int, Int) = nullptr;
};

/// For a function that is spelled alike for both kinds of number.
template <typename Function>
Binary either(Function) {
  return {[](double a, double b) -> double { return Function{}(a, b); },
          [](Int a, Int b) -> Int { return Function{}(a, b); }};
}

Binary binary_function(const Operands& in) {
  static const OpTable<Binary> table = {
      {"Add Sum Mean", {[](double a, double b) { return a + b; }, wrapping_add}},
      {"Sub",
       {[](double a, double b) { return a - b; },
        [](Int a, Int b) { return wrapping_add(a, wrapping_multiply(b, -1)); }}},
      {"Mul", {[](double a, double b) { return a * b; }, wrapping_multiply}},
      {"Div", {[](double a, double b) { return a / b; }, quotient}},
      {"Mod", {[](double a, double b) { return std::fmod(a, b); }, remainder}},
      {"Pow", {[](double a, double b) { return std::pow(a, b); }, power}},
      {"Min", {real_min, [](Int a, Int b) { return std::min(a, b); }}},
      {"Max", {real_max, [](Int a, Int b) { return std::max(a, b); }}},
      {"Equal", either(std::equal_to{})},
      {"Less", either(std::less{})},
      {"Greater", either(std::greater{})},
      {"LessOrEqual", either(std::less_equal{})},
      {"GreaterOrEqual", either(std::greater_equal{})},
      {"And BitwiseAnd", {nullptr, [](Int a, Int b) { return a & b; }}},
      {"Or BitwiseOr", {nullptr, [](Int a, Int b) { return a | b; }}},
      {"Xor BitwiseXor", {nullptr, [](Int a, Int b) { return a ^ b; }}},
      {"BitShift", {nullptr, [](Int a, Int b) { return a << shift_count(b); }}},
  };
  if (in.node.op == "Mod" && in.integer("fmod", 0) == 0) return {nullptr, modulus};
  if (in.text("direction", "") == "RIGHT") return {nullptr, [](Int a, Int b) { return a >> shift_count(b); }};
  return *table.find(in.node);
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

TensorPtr compute_binary(const Operands& in, const Wanted& wanted) {
  const Binary function = binary_function(in);
  const bool mean = in.node.op == "Mean";
  const bool real_exponent = in.node.op == "Pow" && is_float(in[1].type);
  if (!is_float(in[0].type) && !real_exponent && !mean) {
    return store(wanted, fold_inputs(in, wanted.dims, function.integer, integers_as));
  }
  Reals result = fold_inputs(in, wanted.dims, function.real, reals_as);
  if (mean) std::ranges::for_each(result, [&](double& sum) { sum /= in.count(); });
  return store(wanted, result);
}

TensorPtr compute_is_inf(const Operands& in, const Wanted& wanted) {
  const bool negative = in.integer("detect_negative", 1) != 0;
  const bool positive = in.integer("detect_positive", 1) != 0;
  Reals values = reals_as(in, 0, wanted.dims);
  for (double& value : values) value = std::isinf(value) && (value < 0 ? negative : positive);
  return store(wanted, values);
}

TensorPtr compute_clip(const Operands& in, const Wanted& wanted) {
  if (!is_float(in[0].type)) {
    if (in.node.opset < 11) return nullptr;
    const Int low = in.has(1) ? integers_as(in, 1, {1})[0] : std::numeric_limits<Int>::min();
    const Int high = in.has(2) ? integers_as(in, 2, {1})[0] : std::numeric_limits<Int>::max();
    Ints values = integers_as(in, 0, wanted.dims);
    for (Int& value : values) value = std::min(std::max(value, low), high);
    return store(wanted, values);
  }
  const Range fallback = finite_range(in.node.opset < 11 ? DataType::Float : wanted.type);
  const double low = in.has(1) ? reals_as(in, 1, {1})[0] : in.real("min", fallback.min);
  const double high = in.has(2) ? reals_as(in, 2, {1})[0] : in.real("max", fallback.max);
  Reals values = reals_as(in, 0, wanted.dims);
  for (double& value : values) value = std::min(std::max(value, low), high);
  return store(wanted, values);
}

TensorPtr compute_cast(const Operands& in, const Wanted& wanted) {
  if (in[0].type == wanted.type) return in[0].constant;
  if (!is_plain(in[0].type) || !is_plain(wanted.type)) return nullptr;
  return is_float(in[0].type) ? store(wanted, in.tensor(0).reals()) : in.tensor(0).cast(wanted.type);
}

std::optional<Picks> pick_where(const Operands& in, const Wanted& wanted) {
  if (!in[0].constant) return std::nullopt;
  const Ints condition = integers_as(in, 0, wanted.dims);
  const Ints otherwise = broadcast_positions(in.dims(2), wanted.dims);
  const Int second_source = in.length(1).value();
  Picks picks{{1, 2}, broadcast_positions(in.dims(1), wanted.dims)};
  for (std::size_t i = 0; i < condition.size(); ++i) {
    if (condition[i] == 0) picks.positions[i] = second_source + otherwise[i];
  }
  return picks;
}

void describe_dequantize(const Operands& in, Results& out) {
  out[0].type = in.integer("output_dtype", 0) == 0 ? in[1].type : in.type("output_dtype", DataType::Undefined);
  same_shape(in, out);
}

TensorPtr compute_dequantize(const Operands& in, const Wanted& wanted) {
  if (in.integer("block_size", 0) != 0) return nullptr;
  Reals values = reals_as(in, 0, wanted.dims);
  const Reals scales = reals_as(in, 1, in.dims(1));
  const Reals zeros = in.has(2) ? reals_as(in, 2, in.dims(1)) : Reals(scales.size());
  Ints along_axis(wanted.dims.size(), 1);
  if (scales.size() != 1) along_axis[resolve_axis(in.integer("axis", 1), along_axis.size())] = scales.size();
  const Ints channels = broadcast_positions(along_axis, wanted.dims);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - zeros[channels[i]]) * scales[channels[i]];
  return store(wanted, values);
}

}  // namespace

void add_elementwise_ops(Meanings& table) {
  table.add({
      {"Abs Neg Relu Sign Not BitwiseNot Floor Ceil Round Reciprocal Sqrt Exp Log Erf Sigmoid Softplus Softsign "
       "Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh",
       {.describe = same_shape, .compute = compute_unary}},
      {"Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish PRelu Selu Shrink Swish ThresholdedRelu", {same_shape}},
      {"IsNaN", {.describe = describe_test, .compute = compute_unary}},
      {"IsInf", {.describe = describe_test, .compute = compute_is_inf}},
      {"Add Sum Mean Sub Mul Div Mod Min Max BitwiseAnd BitwiseOr BitwiseXor BitShift",
       {.describe = describe_broadcast, .compute = compute_binary}},
      {"Pow", {.describe = describe_power, .compute = compute_binary}},
      {"Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor",
       {.describe = describe_test, .compute = compute_binary}},
      {"Clip", {.describe = same_shape, .compute = compute_clip}},
      {"Cast CastLike", {.describe = describe_cast, .compute = compute_cast}},
      {"Where", {describe_where, pick_where}},
      {"DequantizeLinear", {.describe = describe_dequantize, .compute = compute_dequantize}},
  });
}

}  // namespace onnxfit::analysis
