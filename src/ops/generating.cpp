// Ops that make a tensor out of attributes, sizes or a few scalars.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/support/numbers.h"
#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

/// Null if it is sparse.
TensorPtr stored_tensor(const Node& node) {
  if (const auto* tensor = node.get<TensorPtr>("value")) return *tensor;
  if (const auto* one = node.get<std::int64_t>("value_int")) return Tensor::of_ints(DataType::Int64, {}, {*one});
  if (const auto* many = node.get<Ints>("value_ints")) return Tensor::list(*many);
  if (const auto* one = node.get<float>("value_float")) return Tensor::of_reals(DataType::Float, {}, {*one});
  if (const auto* many = node.get<std::vector<float>>("value_floats")) {
    return Tensor::of_reals(DataType::Float, {std::ssize(*many)}, {many->begin(), many->end()});
  }
  if (const auto* one = node.get<std::string>("value_string")) return Tensor::of_strings({}, {*one});
  const auto* many = node.get<std::vector<std::string>>("value_strings");
  return many ? Tensor::of_strings({std::ssize(*many)}, *many) : nullptr;
}

void describe_constant(const Operands& in, Results& out) {
  if (TensorPtr tensor = stored_tensor(in.node)) {
    out[0] = Facts::of(std::move(tensor));
  } else {
    describe_by_standard(in, out);
  }
}

/// Sets what Shape and Size share.
void describe_measure(const Operands& in, Facts& out) {
  out.type = DataType::Int64;
  out.from_data = in[0].sized_by_data;
  out.range = {0, kLargestSize};
}

void describe_shape(const Operands& in, Results& out) {
  describe_measure(in, out[0]);
  if (!in[0].shape) {
    out[0].shape = unknown_shape(1);
    return;
  }
  const std::int64_t rank = *in[0].rank();
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = clamped(in.integer("start", 0));
  const std::int64_t end = std::max(start, clamped(in.integer("end", rank)));
  out[0].shape = Shape{end - start};
  out[0].elements = part(*in[0].shape, start, end);
  for (const Dim& size : *out[0].elements)
    out[0].range.max = std::max<double>(out[0].range.max, size.value().value_or(0));
}

void describe_size(const Operands& in, Results& out) {
  describe_measure(in, out[0]);
  out[0].shape = Shape{};
  out[0].elements = Shape{in[0].shape ? product(*in[0].shape) : Dim::unknown()};
}

TensorPtr fill_value(const Node& node) {
  const auto* given = node.get<TensorPtr>("value");
  return given ? *given : Tensor::of_reals(DataType::Float, {1}, {0});
}

void describe_fill(const Operands& in, Results& out) {
  const TensorPtr value = fill_value(in.node);
  out[0].type = value->type();
  out[0].range = Facts::of(value).range;
  std::optional<Shape> shape = in.elements(0);
  if (shape) std::ranges::transform(*shape, shape->begin(), as_size);
  out[0].shape = std::move(shape);
}

TensorPtr compute_fill(const Operands& in, const Wanted& wanted) {
  const TensorPtr value = fill_value(in.node);
  if (value->size() != 1 || wanted.type == DataType::String || bit_width(wanted.type) % 8 != 0) return nullptr;
  std::string bytes;
  const std::string_view element = value->bytes();
  const std::int64_t count = element_count(wanted.dims).value();
  bytes.reserve(count * element.size());
  for (std::int64_t i = 0; i < count; ++i) bytes += element;
  return Tensor::of_bytes(wanted.type, wanted.dims, std::move(bytes));
}

Dim integer_range_length(const Operands& in) {
  const std::optional<Dim> start = in.element(0);
  const std::optional<Dim> limit = in.element(1);
  const std::optional<std::int64_t> step = in.element(2).value_or(Dim::unknown()).value();
  require(step != 0, "it has a step of 0");
  if (!start || !limit || !step || *step < -kLargestSize) return Dim::unknown();
  return ceil_quotient(larger(*step > 0 ? subtract(*limit, *start) : subtract(*start, *limit), 0), std::abs(*step));
}

Dim real_range_length(const Operands& in) {
  for (std::size_t i = 0; i < 3; ++i) {
    if (!in[i].constant || in.length(i) != 1 || !is_plain(in[i].type)) return Dim::unknown();
  }
  const double exact = in.tensor(1).real(0) - in.tensor(0).real(0);
  const double rounded = in[0].type == DataType::Double ? exact : static_cast<float>(exact);
  const double count = std::ceil(exact / in.tensor(2).real(0));
  // Some runtimes round the span to a float first. Where that shows, the length depends on the runtime.
  if (count != std::ceil(rounded / in.tensor(2).real(0))) return Dim::unknown();
  return count <= kLargestSize ? static_cast<std::int64_t>(std::max(count, 0.0)) : Dim::unknown();
}

void describe_range(const Operands& in, Results& out) {
  const bool integers = is_integer(in[0].type) && is_integer(in[1].type) && is_integer(in[2].type);
  out[0].shape = Shape{integers ? integer_range_length(in) : real_range_length(in)};
}

TensorPtr compute_range(const Operands& in, const Wanted& wanted) {
  if (is_integer(wanted.type)) {
    return store(wanted, progression(wanted.dims[0], integers_as(in, 2, {1})[0], integers_as(in, 0, {1})[0]));
  }
  const double start = in.tensor(0).real(0);
  const double step = in.tensor(2).real(0);
  Reals values(wanted.dims[0]);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = start + i * step;
  return store(wanted, values);
}

void describe_eye(const Operands& in, Results& out) {
  out[0].type = in.type("dtype", in[0].type);
  out[0].range = {0, 1};
  out[0].from_data = in[0].sized_by_data;
  require(in[0].rank().value_or(2) == 2, "its input is no matrix");
  out[0].shape = in[0].shape ? in[0].shape : unknown_shape(2);
}

TensorPtr compute_eye(const Operands& in, const Wanted& wanted) {
  const std::int64_t diagonal = in.integer("k", 0);
  const std::int64_t columns = wanted.dims[1];
  Ints values = progression(wanted.dims[0] * columns);
  for (std::int64_t& value : values) value = value % columns - value / columns == diagonal;
  return store(wanted, values);
}

void describe_window(const Operands& in, Results& out) {
  out[0].type = in.type("output_datatype", DataType::Float);
  out[0].shape = Shape{as_size(in.element(0).value_or(Dim::unknown()))};
}

/// The weights of the level and of the first two cosines.
template <double Level, double First, double Second>
TensorPtr compute_window(const Operands& in, const Wanted& wanted) {
  const double period = wanted.dims[0] - (in.integer("periodic", 1) != 0 ? 0 : 1);
  if (!is_float(wanted.type) || period == 0) return nullptr;
  Reals values(wanted.dims[0]);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double angle = 2 * std::numbers::pi * i / period;
    values[i] = Level - First * std::cos(angle) + Second * std::cos(2 * angle);
  }
  return store(wanted, values);
}

void describe_random(const Operands& in, Results& out) {
  for (Facts& result : out) result.from_data = true;
  describe_by_standard(in, out);
}

Range of_progression(const Operands& in, DataType type) {
  const Range start = in.range(0);
  const Range limit = is_integer(type) ? in.range(1) : Range{};
  if (in.range(2).min >= 0) return {start.min, std::max(start.min, limit.max - 1)};
  return in.range(2).max <= 0 ? Range{std::min(start.max, limit.min + 1), start.max} : hull(start, limit);
}

}  // namespace

void define_generating(Registry& ops) {
  ops.define("Constant", {.traits = kGenerates, .describe = describe_constant});
  ops.define("Shape", {.traits = kMeasures, .describe = describe_shape});
  ops.define("Size", {.traits = kMeasures, .describe = describe_size});
  ops.define("ConstantOfShape",
             {.traits = kGenerates, .sizes = {0}, .describe = describe_fill, .compute = compute_fill});
  ops.define("Range", {.traits = kArithmetic,
                       .sizes = {0, 1, 2},
                       .describe = describe_range,
                       .compute = compute_range,
                       .range = of_progression});
  ops.define("EyeLike", {.unread = {0}, .describe = describe_eye, .compute = compute_eye});
  ops.define("HannWindow HammingWindow BlackmanWindow", {.sizes = {0}, .describe = describe_window});
  ops.define("HannWindow", {.compute = compute_window<0.5, 0.5, 0.0>});
  ops.define("HammingWindow", {.compute = compute_window<25.0 / 46, 21.0 / 46, 0.0>});
  ops.define("BlackmanWindow", {.compute = compute_window<0.42, 0.5, 0.08>});
  ops.define("MelWeightMatrix", {});
  ops.define("RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial",
             {.traits = kRandom, .describe = describe_random});
  ops.define("Bernoulli", {.range = between<0, 1>});
  ops.define("Dropout", {.describe = describe_random});
}

}  // namespace onnxfit::inference
