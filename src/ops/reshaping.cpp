// Ops that keep every element, and arrange or repeat them.
#include <algorithm>

#include "ops/registry.h"
#include "ops/support/positions.h"
#include "ops/support/ranges.h"

namespace onnxfit::inference {
namespace {

std::optional<Picks> pick_all(const Operands& in, const Wanted&) {
  return Picks{{0}, progression(in.length(0).value())};
}

TensorPtr compute_reshaped(const Operands& in, const Wanted& wanted) { return in.tensor(0).reshaped(wanted.dims); }

void describe_identity(const Operands& in, Results& out) { out[0] = in[0]; }

/// Whether `copied` is 0 wherever `size` is, so that it makes no difference if a 0 means "copy".
bool vanishes_with(const Dim& size, const Dim& copied) {
  if (size.lower_bound() != 0) return false;
  // Division by a single term succeeds only if the dividend has all of its symbols. The square makes up for repeats.
  const auto coefficient = static_cast<std::int64_t>(size.largest_term(1));
  return (copied * copied * coefficient).divided_by(size).has_value();
}

/// The size that an element of Reshape's shape asks for. None if it must be worked out from the other sizes.
std::optional<Dim> requested_size(const Operands& in, const Shape& request, std::size_t axis) {
  const Dim& size = request[axis];
  const InternedShape& old = in[0].shape;
  const bool zero_copies = in.integer("allowzero", 0) == 0;
  if (size == -1) return std::nullopt;
  if (size == 0 && zero_copies) {
    require(!old || axis < old->size(), "it copies the size of axis ", axis, ", which its input lacks");
    return old ? (*old)[axis] : Dim::unknown();
  }
  if (size.is_static()) return as_size(size);
  if (at_most(1, size) || (old && axis < old->size() && (*old)[axis] == size)) return size;
  const bool may_be_minus_one = !at_most(0, size) && std::ranges::count(request, Dim(-1)) == 0;
  const bool doubted = in[1].from_data || in.node.trust != Trust::All;
  const bool may_copy = zero_copies && doubted && (!old || axis >= old->size() || !vanishes_with(size, (*old)[axis]));
  return may_be_minus_one || may_copy ? std::nullopt : std::optional(as_size(size));
}

void describe_reshape(const Operands& in, Results& out) {
  const std::optional<Shape> request = in.list("shape", 1);
  if (!request) return;
  require(std::ranges::count(*request, Dim(-1)) <= 1, "its shape ", *request, " has more than one -1");
  Shape shape(request->size(), 1);
  std::vector<std::size_t> open;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (const std::optional<Dim> size = requested_size(in, *request, axis)) {
      shape[axis] = *size;
    } else {
      open.push_back(axis);
    }
  }
  const Dim total = in[0].shape ? product(*in[0].shape) : Dim::unknown();
  const Dim settled = product(shape);
  for (const std::size_t axis : open) {
    shape[axis] = open.size() == 1 && settled != 0 ? floor_quotient(total, settled) : Dim::unknown();
  }
  if (const Dim count = product(shape); total.is_static() && count.is_static()) {
    require(count == total, "it cannot reshape ", *in[0].shape, " to ", *request);
  }
  out[0].shape = std::move(shape);
}

void describe_flatten(const Operands& in, Results& out) {
  const std::int64_t axis = in.integer("axis", 1);
  if (!in[0].shape) {
    out[0].shape = {axis == 0 ? 1 : Dim::unknown(), Dim::unknown()};
    return;
  }
  const Shape& shape = *in[0].shape;
  const std::size_t cut = axis == in[0].rank() ? axis : resolve_axis(axis, shape.size());
  out[0].shape = {product(part(shape, 0, cut)), product(part(shape, cut))};
}

std::optional<Shape> without_ones(const Shape& shape) {
  Shape kept;
  for (const Dim& size : shape) {
    if (!size.is_static() && !at_most(2, size)) return std::nullopt;
    if (size != 1) kept.push_back(size);
  }
  return kept;
}

void describe_squeeze(const Operands& in, Results& out) {
  if (!in[0].shape) return;
  const Shape& shape = *in[0].shape;
  const std::optional<Shape> given = in.list("axes", 1);
  if (!in.has_list("axes", 1) || (given && given->empty())) {
    // An empty list means all axes to ONNX Runtime, and none to libonnx.
    if (auto kept = without_ones(shape); !given || kept == shape) out[0].shape = std::move(kept);
    return;
  }
  if (!given) return;
  const std::optional<Ints> axes = static_dims(*given);
  if (!axes) {
    if (given->size() <= shape.size()) out[0].shape = unknown_shape(shape.size() - given->size());
    return;
  }
  const std::vector<bool> dropped = axis_flags(*axes, shape.size());
  Shape kept;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!dropped[axis]) kept.push_back(shape[axis]);
    require(!dropped[axis] || shape[axis].value().value_or(1) == 1, "it squeezes axis ", axis, " of ", shape);
  }
  out[0].shape = std::move(kept);
}

void describe_unsqueeze(const Operands& in, Results& out) {
  const std::optional<Shape> given = in.list("axes", 1);
  if (!in[0].shape || !given) return;
  const std::size_t rank = in[0].shape->size() + given->size();
  const std::optional<Ints> axes = static_dims(*given);
  if (!axes) {
    out[0].shape = unknown_shape(rank);
    return;
  }
  const std::vector<bool> added = axis_flags(*axes, rank);
  require(std::ranges::count(added, true) == axes->size(), "its axes ", *axes, " repeat");
  Shape shape;
  auto next = in[0].shape->begin();
  for (const bool is_new : added) shape.push_back(is_new ? 1 : *next++);
  out[0].shape = std::move(shape);
}

Ints permutation(const Operands& in, std::size_t rank) {
  Ints order = in.integers("perm", progression(rank, -1, rank - 1));
  require(std::ranges::is_permutation(order, progression(rank)), "its perm ", order, " does not suit rank ", rank);
  return order;
}

void describe_transpose(const Operands& in, Results& out) {
  if (!in[0].shape) {
    if (const auto* order = in.node.get<Ints>("perm")) out[0].shape = unknown_shape(order->size());
    return;
  }
  Shape shape;
  for (const std::int64_t axis : permutation(in, in[0].shape->size())) shape.push_back((*in[0].shape)[axis]);
  out[0].shape = std::move(shape);
}

std::optional<Picks> pick_transpose(const Operands& in, const Wanted& wanted) {
  const Ints own = strides_of(in.dims(0));
  Ints strides = permutation(in, own.size());
  for (std::int64_t& stride : strides) stride = own[stride];
  return Picks{{0}, strided(wanted.dims, strides)};
}

void describe_expand(const Operands& in, Results& out) {
  std::optional<Shape> sizes = in.elements(1);
  if (!in[0].shape || !sizes) return;
  std::ranges::transform(*sizes, sizes->begin(), as_size);
  out[0].shape = broadcast(*in[0].shape, *sizes);
}

std::optional<Picks> pick_expand(const Operands& in, const Wanted& wanted) {
  return Picks{{0}, broadcast_positions(in.dims(0), wanted.dims)};
}

void describe_tile(const Operands& in, Results& out) {
  const std::optional<Shape> repeats = in.node.opset < 6 ? std::nullopt : in.elements(1);
  if (!in[0].shape || !repeats) {
    if (in[0].shape || repeats) out[0].shape = unknown_shape(repeats ? repeats->size() : in[0].shape->size());
    return;
  }
  Shape shape = *in[0].shape;
  require(repeats->size() == shape.size(), "its repeats ", *repeats, " do not suit ", shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * as_size((*repeats)[axis]);
  out[0].shape = std::move(shape);
}

std::optional<Picks> pick_tile(const Operands& in, const Wanted& wanted) {
  const Ints dims = in.dims(0);
  const Ints strides = strides_of(dims);
  std::vector<Ints> offsets(dims.size());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    offsets[axis] = strided({wanted.dims[axis] / dims[axis], dims[axis]}, {0, strides[axis]});
  }
  return Picks{{0}, combine(offsets)};
}

void describe_concat(const Operands& in, Results& out) {
  std::optional<Shape> shape;
  Dim total = 0;
  std::size_t along = 0;
  for (std::size_t i = 0; i < in.count(); ++i) {
    if (out[0].type == DataType::Undefined) out[0].type = in[i].type;
    if (!in[i].shape) {
      total = total + Dim::unknown();
      continue;
    }
    const Shape& next = *in[i].shape;
    if (!shape) shape = next;
    require(next.size() == shape->size(), "it joins tensors of ranks ", shape->size(), " and ", next.size());
    along = resolve_axis(in.integer("axis", 1), next.size());
    total = total + next[along];
    for (std::size_t axis = 0; axis < next.size(); ++axis) {
      if (axis != along) (*shape)[axis] = agreed((*shape)[axis], next[axis]);
    }
  }
  if (shape) (*shape)[along] = total;
  out[0].shape = std::move(shape);
}

std::optional<Picks> pick_concat(const Operands& in, const Wanted& wanted) {
  const std::size_t along = resolve_axis(in.integer("axis", 1), wanted.dims.size());
  const std::int64_t rows = element_count({wanted.dims.begin(), wanted.dims.begin() + along}).value();
  const std::int64_t row_length = element_count(wanted.dims).value() / rows;
  Picks picks{{}, Ints(rows * row_length)};
  std::int64_t position = 0;
  for (std::size_t i = 0; i < in.count(); ++i) {
    picks.sources.push_back(i);
    const std::int64_t width = in.length(i).value() / rows;
    const std::int64_t column = position / rows;
    for (const std::int64_t place : strided({rows, width}, {row_length, 1}))
      picks.positions[column + place] = position++;
  }
  return picks;
}

}  // namespace

void define_reshaping(Registry& ops) {
  ops.define("Identity", {.traits = kView | kElementwise, .moved = {0}, .describe = describe_identity});
  ops.define("Reshape Flatten Squeeze Unsqueeze", {.traits = kView, .pick = pick_all, .compute = compute_reshaped});
  ops.define("Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile DepthToSpace SpaceToDepth ReverseSequence",
             {.moved = {0}, .range = of_moved});
  ops.define("Reshape", {.sizes = {1}, .describe = describe_reshape});
  ops.define("Flatten", {.describe = describe_flatten});
  ops.define("Squeeze", {.describe = describe_squeeze});
  ops.define("Unsqueeze", {.describe = describe_unsqueeze});
  ops.define("Transpose", {.describe = describe_transpose,
                           .pick = pick_transpose,
                           .always_folds = [](const Operands&, const Wanted&) { return true; }});
  ops.define("Expand", {.sizes = {1}, .describe = describe_expand, .pick = pick_expand});
  ops.define("Tile", {.sizes = {1}, .describe = describe_tile, .pick = pick_tile});
  ops.define("Concat",
             {.moved = Positions::all(), .describe = describe_concat, .pick = pick_concat, .range = of_moved});
  ops.define("Col2Im", {.traits = kMayOverflow, .sizes = {1, 2}});
}

}  // namespace onnxfit::inference
