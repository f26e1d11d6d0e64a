// ArgMax, ArgMin and TopK.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

int axis_of(const Match& node) { return node.input(0).axis(node.integer("axis")); }
bool keeps_axis(const Match& node) { return node.integer("keepdims", 1) != 0; }

/// The same elements in the opposite order, and its own inverse. For integers, -x would overflow.
Val mirrored(Val x) { return is_float(x.type()) ? -x : -1 - x; }

Replacement arg_last_index(Builder& b, const Match& node) {
  if (node.integer("select_last_index") == 0) return {};
  const Val x = node.input(0);
  const int axis = axis_of(node);
  const Val last = b.dim(x, axis) - 1;
  const Val backwards = b.gather(x, b.promise(last - b.iota(b.dim(x, axis)), {.min = 0}), axis);
  return b.promise(last - b.again(node, {backwards}, {{"select_last_index", 0}})[0], {.min = 0});
}

Replacement smallest_as_largest(Builder& b, const Match& node) {
  if (node.op() == "ArgMin") return b.op("ArgMax", {mirrored(node.input(0))}, node.node().attributes);
  if (node.integer("largest") != 0) return {};
  const Vals top = b.again(node, {mirrored(node.input(0)), node.input(1)}, {{"largest", 1}});
  return {mirrored(top[0]), top[1]};
}

Replacement extremes_axis(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const int axis = axis_of(node);
  const bool is_vector = x.rank() == 1;
  if (!is_vector && axis == x.rank() - 1) return {};
  const Val rows = is_vector ? b.unsqueeze(x, {0}) : b.move_axis(x, axis, -1);
  Vals outputs = b.again(node, {rows, node.input(1)}, {{"axis", rows.rank() - 1}});
  for (Val& output : outputs) {
    if (is_vector) {
      output = b.squeeze(output, {0});
    } else if (keeps_axis(node)) {
      output = b.move_axis(output, -1, axis);
    }
  }
  return outputs;
}

Replacement arg_by_comparing(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const int axis = axis_of(node);
  const Val beaten =
      node.op() == "ArgMax" ? x < b.reduce("ReduceMax", x, {axis}) : x > b.reduce("ReduceMin", x, {axis});
  const Val size = b.cast(b.dim(x, axis), DataType::Int32);
  const Val positions = b.place(b.iota(size, DataType::Int32), 0, x.rank() - axis);
  const bool last = node.integer("select_last_index") != 0;
  const Val candidates = last ? b.where(beaten, 0, positions) : b.where(beaten, size - 1, positions);
  return b.cast(b.reduce(last ? Op("ReduceMax") : Op("ReduceMin"), candidates, {axis}, keeps_axis(node)),
                DataType::Int64);
}

/// The indices of the `k` best elements along the last axis. An element's place is the number of those that beat it.
Val best_by_ranking(Builder& b, Val x, Val k, bool largest) {
  constexpr std::int64_t kLongestAxis = 1024;
  if (x.size(-1) > kLongestAxis)
    decline(cat("it compares all pairs, and so takes at most ", kLongestAxis, " elements"));
  const Val own = b.unsqueeze(x, {-1});
  const Val other = b.unsqueeze(x, {-2});
  const Val positions = b.iota(x.size(-1), DataType::Float);
  const auto count = [&](Val holds) { return b.cast(holds, DataType::Float); };
  const Val wins = count(largest ? other > own : other < own);
  const Val ties = count(b.equal(other, own)) * count(positions < b.unsqueeze(positions, {1}));
  const Val places = b.unsqueeze(b.reduce("ReduceSum", wins + ties, {-1}, false), {-2});
  const Val distances = b.abs(places - b.unsqueeze(b.iota(k, DataType::Float), {1}));
  return b.op("ArgMin", {distances}, {{"axis", x.rank()}, {"keepdims", 0}});
}

Replacement top_k(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const int axis = axis_of(node);
  const bool largest = node.integer("largest") != 0;
  if (node.input(1).is(1)) {
    return {b.reduce(largest ? Op("ReduceMax") : Op("ReduceMin"), x, {axis}),
            b.op(largest ? Op("ArgMax") : Op("ArgMin"), {x}, {{"axis", axis}})};
  }
  const Val rows = b.move_axis(x, axis, -1);
  const Val best = best_by_ranking(b, rows, b.reshape(node.input(1), {}), largest);
  const Val indices = b.move_axis(best, -1, axis);
  return {b.op("GatherElements", {x, indices}, {{"axis", axis}}), indices};
}

}  // namespace

extern const Rule kArgLastIndex = {
    .name = "arg-last-index",
    .ops = "ArgMax ArgMin",
    .summary = "Finds the last extreme as the first one of the reversed axis.",
    .details = R"(
    ArgMax<select_last_index = 1>(x[N])  ->  N - 1 - ArgMax(x[::-1])
)",
    .rewrite = arg_last_index,
};

extern const Rule kSmallestAsLargest = {
    .name = "smallest-as-largest",
    .ops = "ArgMin TopK",
    .summary = "Finds the smallest elements as the largest of their negatives.",
    .details = R"(
    ArgMin(x)                ->  ArgMax(-x)
    TopK<largest = 0>(x, k)  ->  -TopK(-x, k)

Integers are mirrored as `-1 - x`, which cannot overflow.
)",
    .rewrite = smallest_as_largest,
};

extern const Rule kExtremesAxis = {
    .name = "extremes-axis",
    .ops = "ArgMax ArgMin TopK",
    .summary = "Makes it work along the last of two or more axes.",
    .details = R"(
    ArgMax(x[N])                  ->  Squeeze(ArgMax<axis = 1>(x[1, N]))
    TopK<axis = 0>(x[A, B, C])    ->  Transpose(TopK<axis = 2>(Transpose(x)))
)",
    .rewrite = extremes_axis,
};

extern const Rule kArgByComparing = {
    .name = "arg-by-comparing",
    .ops = "ArgMax ArgMin",
    .summary = "Finds the first or last position that holds the extreme.",
    .details = R"(
    ArgMax(x[N])  ->  ReduceMin(Where(x < ReduceMax(x), N - 1, Range(N)))

It serves integers of any size where ArgMax takes only floats.
)",
    .rewrite = arg_by_comparing,
};

extern const Rule kTopK = {
    .name = "top-k",
    .ops = "TopK",
    .summary = "Ranks the elements by comparing all pairs, along a static axis of at most 1024.",
    .details = R"(
    TopK(x, 1)  ->  ReduceMax(x), ArgMax(x)

For any other k, an element's place is the number of those that beat it, where the earlier one wins a tie. That takes
memory in the square of the axis's length, and the report warns of it.
)",
    .rewrite = top_k,
};

}  // namespace onnxfit
