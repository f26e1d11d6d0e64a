// Ops that repeat elements.
#include <algorithm>
#include <utility>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostOnes = 1 << 16;
constexpr std::int64_t kMostCopies = 64;

/// Expand's input with the rank of its result, and how often each axis is repeated.
struct Spread {
  Val x;
  Vals repeats;
};

Spread spread_of(Builder& b, const Match& node) {
  const Val sizes = node.input(1);
  const int listed = static_cast<int>(sizes.size(0));
  const int rank = std::max(listed, node.input(0).rank());
  Spread spread{b.place(node.input(0), rank - node.input(0).rank(), rank), {}};
  const InternedShape& result = node.output().shape;
  for (int axis = 0; axis < rank; ++axis) {
    const Dim& own = spread.x.dim(axis);
    if (axis < rank - listed || (own.is_static() && own != 1) || (result && (*result)[axis] == own)) {
      spread.repeats.push_back(b.scalar(1, DataType::Int64));
      continue;
    }
    const Val wanted = b.gather(sizes, axis - (rank - listed), 0);
    spread.repeats.push_back(own == 1 ? wanted : b.where(b.equal(b.dim(spread.x, axis), 1), wanted, 1));
  }
  return spread;
}

Replacement expand_tile(Builder& b, const Match& node) {
  const auto [x, repeats] = spread_of(b, node);
  if (std::ranges::all_of(repeats, [](Val count) { return count.is(1); })) return x;
  const bool all_units = x.shape() == Shape(node.input(1).size(0), 1);
  return b.op("Tile", {x, all_units ? node.input(1) : b.list({repeats.begin(), repeats.end()})});
}

Replacement expand_multiply(Builder& b, const Match& node) {
  auto [x, repeats] = spread_of(b, node);
  if (!is_plain(x.type())) return {};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!repeats[axis].is_constant() || repeats[axis].number() > kMostOnes) return {};
    if (repeats[axis].is(1)) continue;
    Ints dims(x.rank() - axis, 1);
    dims[0] = repeats[axis].ints()[0];
    const Val ones = b.constant(Tensor::of_ints(x.type(), dims, Ints(dims[0], 1)));
    x = x.type() == DataType::Bool ? x & ones : x * ones;
  }
  return x;
}

Replacement expand_implied(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  if (node.opset() < 7 || std::ranges::none_of(inputs, [](Val input) { return input.produced_by("Expand"); }))
    return {};
  Vals result;
  for (Val& input : inputs) {
    const Node* expand = input.produced_by("Expand");
    if (!expand || !node.output().shape) continue;
    const Val expanded = std::exchange(input, b.val(expand->input(0)));
    if (Vals tried = b.again(node, inputs); tried[0].facts().shape == node.output().shape) {
      b.covers(*expand);
      result = std::move(tried);
    } else {
      input = expanded;
    }
  }
  return result;
}

Replacement constant_of_shape(Builder& b, const Match& node) {
  const auto* value = node.node().get<TensorPtr>("value");
  if (value && (*value)->size() != 1) decline("its value is not a single number");
  const Val fill = value ? b.constant((*value)->reshaped({})) : b.scalar(0, DataType::Float);
  return b.op("Expand", {fill, node.input(0)});
}

/// Many copies are made of fewer, so that no Concat is long.
Val copies_of(Builder& b, Val x, int axis, std::int64_t count) {
  Vals parts(count % kMostCopies, x);
  if (count >= kMostCopies)
    parts.push_back(copies_of(b, b.concat(Vals(kMostCopies, x), axis), axis, count / kMostCopies));
  return b.concat(parts, axis);
}

Val tile_axis(Builder& b, Val x, int axis, Val count, bool concatenate) {
  if (count.is(1)) return x;
  if (count.is(0)) return b.slice(x, axis, 0, 0);
  if (concatenate) {
    if (count.number("its repeats") < 0) decline("one of its repeats is negative");
    return copies_of(b, x, axis, count.ints()[0]);
  }
  const Val size = b.dim(x, axis);
  const Val copies = b.expand(b.unsqueeze(x, {axis}), {count, b.ints(Ints(x.rank() - axis, 1))});
  return b.reshape(copies, {b.dims(x, 0, axis), count * size, b.dims(x, axis + 1)});
}

Replacement tile(Builder& b, const Match& node) {
  const bool concatenate = b.choose(2) == 0;
  Val x = node.input(0);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    x = tile_axis(b, x, axis, b.gather(node.input(1), axis, 0), concatenate);
  }
  return x;
}

}  // namespace

extern const Rule kExpandTile = {
    .name = "expand-tile",
    .ops = "Expand",
    .summary = "Repeats the axes of size 1 with Tile.",
    .details = R"(
    Expand(x[3, 1], [2, 3, 4])  ->  Tile(Unsqueeze(x, [0]), [2, 1, 4])
)",
    .rewrite = expand_tile,
};

extern const Rule kExpandMultiply = {
    .name = "expand-multiply",
    .ops = "Expand",
    .summary = "Broadcasts against ones, which keeps NaN, infinities and -0.",
    .details = R"(
    Expand(x[3, 1], [3, 4])  ->  x * [1, 1, 1, 1]

Bools use And. The axes that grow must have static sizes.
)",
    .rewrite = expand_multiply,
};

extern const Rule kExpandImplied = {
    .name = "expand-implied",
    .ops = "Add And Div Equal Greater Less Mul Or Pow Sub Where",
    .stage = Stage::Idiom,
    .simplifies = true,
    .summary = "Skips an Expand whose reader broadcasts to the same shape anyway.",
    .details = R"(
    Add(Expand(mask[B, 1, T], [B, T, T]), scores[B, T, T])  ->  Add(mask, scores)
)",
    .rewrite = expand_implied,
};

extern const Rule kConstantOfShape = {
    .name = "constant-of-shape",
    .ops = "ConstantOfShape",
    .summary = "Expands a scalar.",
    .details = R"(
    ConstantOfShape<value=[7]>(shape)  ->  Expand(7, shape)
)",
    .rewrite = constant_of_shape,
};

extern const Rule kTile = {
    .name = "tile",
    .ops = "Tile",
    .summary = "Concatenates copies, or expands a new axis and merges it.",
    .details = R"(
    Tile(x[N], [3])  ->  Concat(x, x, x)
    Tile(x[N], [k])  ->  Reshape(Expand(x[None], [k, 1]), [k*N])
)",
    .rewrite = tile,
};

}  // namespace onnxfit
