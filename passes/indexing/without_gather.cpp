// Gather, for a backend that takes no list of indices.
#include <algorithm>

#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostRuns = 256;

Replacement gather_slices(Builder& b, const Match& node) {
  const Val data = node.input(0);
  if (!node.input(1).is_constant() || node.input(1).tensor().size() == 0) return {};
  const int axis = data.axis(node.integer("axis"));
  const std::int64_t size = data.size(axis);
  std::vector<std::pair<std::int64_t, std::int64_t>> runs;
  for (std::int64_t index : node.input(1).ints()) {
    if (index < -size || index >= size) decline("one of its indices is out of range");
    if (index < 0) index += size;
    if (runs.empty() || runs.back().second != index) runs.emplace_back(index, index);
    ++runs.back().second;
    if (runs.size() > kMostRuns) decline(cat("its indices make more than ", kMostRuns, " runs"));
  }
  Vals parts;
  for (const auto& [start, end] : runs) parts.push_back(b.slice(data, axis, start, end));
  return b.reshape(b.concat(parts, axis), {b.dims(data, 0, axis), b.dims(node.input(1)), b.dims(data, axis + 1)});
}

/// Whether a constant that is not finite was moved into it, as the padding of a MaxPool is.
bool holds_infinity(Builder& b, Val x, int depth = 0) {
  constexpr int kMostSteps = 6;
  if (x.is_constant()) return is_float(x.type()) && !is_finite_constant(x);
  const Node* node = x.value()->producer();
  return node && depth < kMostSteps && node->is("Concat Identity Pad Reshape Squeeze Transpose Unsqueeze") &&
         std::ranges::any_of(
             node->inputs(), [&](Value* input) { return input && holds_infinity(b, b.val(input), depth + 1); });
}

Replacement gather_matmul(Builder& b, const Match& node) {
  const Val data = node.input(0);
  const Val indices = node.input(1);
  const int axis = data.axis(node.integer("axis"));
  const std::int64_t size = data.size(axis);
  const bool is_real = is_float(data.type());
  if (is_real ? data.type() != DataType::Float : !is_plain(data.type())) return {};
  if (size == 0 || !fits(b.dim(data, axis), DataType::Float)) return {};
  if (holds_infinity(b, data)) decline("its data holds a constant that is not finite");
  if (!data.is_constant() && is_real) b.assume("finite-values", "the values that a Gather chooses from are finite");
  if (!fits(data, DataType::Float)) assume_fit(b, DataType::Float);
  mind_fp16(b, DataType::Float, {0, static_cast<double>(size)});

  const Val wrapped = b.cast(b.wrap(indices, b.dim(data, axis)), DataType::Float);
  const Val offsets = b.reshape(wrapped, {b.count(indices), 1}) - b.iota(size, DataType::Float);
  const Val one_hot = b.relu(1 - b.abs(offsets));
  const Val outer = b.count(data, 0, axis);
  const Val inner = b.count(data, axis + 1);
  Val rows = b.matmul(one_hot, b.reshape(b.move_axis(b.cast(data, DataType::Float), axis, 0), {size, outer * inner}));
  if (!outer.is(1)) rows = b.transpose(b.reshape(rows, {b.count(indices), outer, inner}), {1, 0, 2});
  rows = b.reshape(rows, {b.dims(data, 0, axis), b.dims(indices), b.dims(data, axis + 1)});
  return data.type() == DataType::Bool ? rows > 0 : b.cast(rows, data.type());
}

}  // namespace

extern const Rule kGatherSlices = {
    .name = "gather-slices",
    .ops = "Gather",
    .summary = "Slices out each run of constant indices, and joins up to 256 of those.",
    .details = R"(
    Gather(x, [4, 0, 1, 2])  ->  Concat(x[4:5], x[0:3])
)",
    .rewrite = gather_slices,
};

extern const Rule kGatherMatMul = {
    .name = "gather-matmul",
    .ops = "Gather",
    .fidelity = Fidelity::Conditional,
    .summary = "Multiplies by a matrix that has a 1 for each index, along a static axis.",
    .details = R"(
    Gather(x[N, K], i[M])  ->  MatMul(Relu(1 - Abs(i[M, 1] - [0, 1, ..., N - 1])), x)

It reads all of x for each index, and assumes that floats are finite and that integers lie within 2^24 of zero, unless
that is known.
)",
    .rewrite = gather_matmul,
};

}  // namespace onnxfit
