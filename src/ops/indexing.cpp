// Ops that read or write at indices, and those that find indices.
#include <algorithm>
#include <utility>

#include "ops/support/numbers.h"
#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

Ints indices_of(const Operands& in) {
  require(is_integer(in[1].type), "its indices are ", in[1].type);
  return in.tensor(1).integers();
}

void describe_gather(const Operands& in, Results& out) {
  if (!in[0].shape || !in[1].shape) return;
  const Shape& data = *in[0].shape;
  const std::size_t axis = resolve_axis(in.integer("axis", 0), data.size());
  out[0].shape = joined(joined(part(data, 0, axis), *in[1].shape), part(data, axis + 1));
  require(data[axis] != 0 || in.length(1).value_or(0) == 0, "it gathers from an axis of size 0");
}

std::optional<Picks> pick_gather(const Operands& in, const Wanted&) {
  if (!in[1].constant) return std::nullopt;
  const Ints dims = in.dims(0);
  const std::size_t axis = resolve_axis(in.integer("axis", 0), dims.size());
  const std::int64_t stride = strides_of(dims)[axis];
  Ints offsets = indices_of(in);
  for (std::int64_t& offset : offsets) offset = resolve_index(offset, dims[axis]) * stride;
  const std::int64_t block = dims[axis] * stride;
  return Picks{{0}, combine({progression(in.length(0).value() / block, block), offsets, progression(stride)})};
}

void describe_gather_elements(const Operands& in, Results& out) {
  out[0].shape = in[1].shape;
  if (!out[0].shape && in[0].shape) out[0].shape = unknown_shape(in[0].shape->size());
  require(in[0].rank() != 0, "its data is a scalar");
}

void describe_scatter(const Operands& in, Results& out) {
  same_shape(in, out);
  require(in[0].rank() != 0, "its data is a scalar");
}

/// The place in the data that each index of GatherElements or ScatterElements names.
Ints element_positions(const Operands& in) {
  const Ints dims = in.dims(0);
  const Ints index_dims = in.dims(1);
  const std::size_t along = resolve_axis(in.integer("axis", 0), dims.size());
  require(index_dims.size() == dims.size(), "its data and indices differ in rank");
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    require(axis == along || index_dims[axis] <= dims[axis], "its indices are larger than its data");
  }
  Ints strides = strides_of(dims);
  const std::int64_t stride = std::exchange(strides[along], 0);
  Ints positions = strided(index_dims, strides);
  const Ints indices = indices_of(in);
  for (std::size_t i = 0; i < indices.size(); ++i) positions[i] += resolve_index(indices[i], dims[along]) * stride;
  return positions;
}

std::optional<Picks> pick_gather_elements(const Operands& in, const Wanted&) {
  if (!in[1].constant) return std::nullopt;
  return Picks{{0}, element_positions(in)};
}

void describe_gather_nd(const Operands& in, Results& out) {
  if (!in[0].shape || !in[1].shape) return;
  const Shape& data = *in[0].shape;
  const Shape& indices = *in[1].shape;
  const std::int64_t batch = in.integer("batch_dims", 0);
  require(batch >= 0 && batch < in[0].rank() && batch < in[1].rank(), "batch_dims = ", batch, " does not suit data ",
          data, " and indices ", indices);
  const std::optional<std::int64_t> depth = indices.back().value();
  if (!depth) return;
  require(*depth <= *in[0].rank() - batch, "its indices ", indices, " reach deeper than its data ", data);
  out[0].shape = joined(part(indices, 0, indices.size() - 1), part(data, batch + *depth));
}

/// The places in the data that the index tuples of GatherND or ScatterND name, with the slices behind them.
Ints tuple_positions(const Operands& in) {
  const Ints dims = in.dims(0);
  const Ints index_dims = in.dims(1);
  const std::int64_t batch = in.integer("batch_dims", 0);
  const std::int64_t depth = index_dims.empty() ? 0 : index_dims.back();
  require(batch >= 0 && batch < in[1].rank() && depth > 0 && depth <= *in[0].rank() - batch &&
              std::equal(dims.begin(), dims.begin() + batch, index_dims.begin()),
          "its indices do not suit its data");
  const Ints strides = strides_of(dims);
  const Ints indices = indices_of(in);
  const std::int64_t per_batch = element_count({index_dims.begin() + batch, index_dims.end() - 1}).value();
  Ints starts(indices.size() / depth);
  for (std::size_t tuple = 0; tuple < starts.size(); ++tuple) {
    if (batch > 0) starts[tuple] = tuple / per_batch * strides[batch - 1];
    for (std::int64_t i = 0; i < depth; ++i) {
      starts[tuple] += resolve_index(indices[tuple * depth + i], dims[batch + i]) * strides[batch + i];
    }
  }
  return combine({starts, progression(strides[batch + depth - 1])});
}

std::optional<Picks> pick_gather_nd(const Operands& in, const Wanted&) {
  if (!in[1].constant) return std::nullopt;
  return Picks{{0}, tuple_positions(in)};
}

std::optional<Picks> pick_scatter(const Operands& in, const Wanted&) {
  if (!in[1].constant || in.text("reduction", "none") != "none") return std::nullopt;
  const Ints targets = in.node.op == "ScatterND" ? tuple_positions(in) : element_positions(in);
  require(in.length(2) == std::ssize(targets), "its updates do not suit its indices");
  const std::int64_t second_source = in.length(0).value();
  Picks picks{{0, 2}, progression(second_source)};
  for (std::size_t i = 0; i < targets.size(); ++i) picks.positions[targets[i]] = second_source + i;
  return picks;
}

void describe_one_hot(const Operands& in, Results& out) {
  out[0].type = in[2].type;
  if (!in[0].shape) return;
  const Dim depth = in.element(1).value_or(Dim::unknown());
  const bool negative = at_most(depth, -1);
  Shape shape = *in[0].shape;
  const std::size_t axis = resolve_axis(in.integer("axis", -1), shape.size() + 1);
  shape.insert(shape.begin() + axis, negative ? Dim::unknown() : as_size(depth));
  out[0].shape = std::move(shape);
  require(!negative, "its depth is ", depth);
}

std::optional<Picks> pick_one_hot(const Operands& in, const Wanted& wanted) {
  if (!in[0].constant || !is_plain(in[0].type) || in.length(2) != 2) return std::nullopt;
  const std::size_t axis = resolve_axis(in.integer("axis", -1), wanted.dims.size());
  const std::int64_t depth = wanted.dims[axis];
  const std::int64_t stride = strides_of(wanted.dims)[axis];
  const Ints indices = is_float(in[0].type) ? in.tensor(0).integers() : integers_as(in, 0, in.dims(0));
  Picks picks{{2}, Ints(indices.size() * depth)};
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::int64_t hot = indices[i] < 0 && in.node.opset >= 11 ? indices[i] + depth : indices[i];
    if (hot >= 0 && hot < depth) picks.positions[(i / stride * depth + hot) * stride + i % stride] = 1;
  }
  return picks;
}

Ints nonzero_positions(const Tensor& tensor) {
  Ints positions;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.real(i) != 0) positions.push_back(i);
  }
  return positions;
}

void describe_nonzero(const Operands& in, Results& out) {
  const bool countable = in[0].constant && is_plain(in[0].type) && in.tensor(0).size() <= kMostConstantElements;
  const int rank = in[0].rank().value_or(0);  // For a scalar the standard says 0 rows, and ONNX Runtime gives 1.
  out[0].type = DataType::Int64;
  out[0].shape = {rank > 0 ? rank : Dim::unknown(),
                  countable ? std::ssize(nonzero_positions(in.tensor(0))) : Dim::unknown()};
}

TensorPtr compute_nonzero(const Operands& in, const Wanted& wanted) {
  const Ints& dims = in.tensor(0).dims();
  const Ints strides = strides_of(dims);
  const Ints positions = nonzero_positions(in.tensor(0));
  Ints coordinates;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    for (const std::int64_t position : positions) coordinates.push_back(position / strides[axis] % dims[axis]);
  }
  return store(wanted, coordinates);
}

void describe_top_k(const Operands& in, Results& out) {
  out[0].range = in.range(0);
  if (out.size() > 1) out[1].type = DataType::Int64;
  if (out.size() > 1) out[1].range = indices_along(in, -1);
  if (!in[0].shape) return;
  Shape shape = *in[0].shape;
  const Dim count = in.has(1) ? in.element(1).value_or(Dim::unknown()) : in.integer("k", 0);
  shape[resolve_axis(in.integer("axis", -1), shape.size())] = as_size(count);
  for (Facts& result : out) result.shape = shape;
}

Range of_nonzero(const Operands& in, DataType) {
  Range result = {0, 0};
  for (const Dim& size : in[0].shape.value_or(unknown_shape(1))) result = hull(result, indices_below(size));
  return result;
}

Range of_scatter(const Operands& in, DataType) {
  const std::string_view reduction = in.text("reduction", "none");
  return reduction == "add" || reduction == "mul" ? Range{} : hull(in.range(0), in.range(2));
}

}  // namespace

void define_indexing(Registry& ops) {
  ops.define("Gather GatherElements GatherND", {.traits = kGathers, .moved = {0}, .range = of_moved});
  ops.define("Gather", {.describe = describe_gather, .pick = pick_gather, .work = work_of_results});
  ops.define("GatherElements", {.describe = describe_gather_elements, .pick = pick_gather_elements});
  ops.define("GatherND", {.describe = describe_gather_nd, .pick = pick_gather_nd});
  ops.define(
      "Scatter ScatterElements ScatterND",
      {.traits = kScatters, .moved = {0, 2}, .describe = describe_scatter, .pick = pick_scatter, .range = of_scatter});
  ops.define("ScatterElements ScatterND", {.traits = kMayOverflow});
  ops.define("TensorScatter", {});
  ops.define("OneHot", {.sizes = {1},
                        .describe = describe_one_hot,
                        .pick = pick_one_hot,
                        .range = [](const Operands& in, DataType) { return in.has(3) ? Range{} : in.range(2); }});
  ops.define("TopK", {.traits = kSelects | kJumps, .sizes = {1}, .describe = describe_top_k});

  ops.define("NonZero Unique Compress NonMaxSuppression", {.traits = kSizedByData});
  ops.define("NonZero",
             {.traits = kSelects, .describe = describe_nonzero, .compute = compute_nonzero, .range = of_nonzero});
  ops.define("Unique", {.traits = kSelects});
  ops.define("Compress", {.moved = {0}, .range = of_moved});
  ops.define("NonMaxSuppression", {.range = between<0, kLargestSize>});
}

}  // namespace onnxfit::inference
