// For backends whose tensors have at least two axes.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

constexpr int kLeastRank = 2;

bool is_flat(Val x) { return x && x.rank() < kLeastRank; }

Val as_row(Builder& b, Val x) { return is_flat(x) ? b.reshape(x, {1, b.count(x)}) : x; }
Val as_column(Builder& b, Val x) { return is_flat(x) ? b.reshape(x, {b.count(x), 1}) : x; }

/// Axes in front change nothing about how operands broadcast.
Replacement raised_elementwise(Builder& b, const Match& node) {
  Vals inputs = node.inputs();
  const auto needs_axes = [](Val x) { return is_flat(x) && (!x.is_constant() || x.rank() > 0); };
  const auto end = node.op() == "Clip" ? inputs.begin() + 1 : inputs.end();
  if (!node.output().shape || std::none_of(inputs.begin(), end, needs_axes)) return {};
  std::transform(inputs.begin(), end, inputs.begin(), [&](Val x) { return needs_axes(x) ? as_row(b, x) : x; });
  const Val y = b.again(node, inputs)[0];
  return b.reshape(y, {b.dims(y, y.rank() - *node.output().rank(), y.rank())});
}

Replacement raised_gather(Builder& b, const Match& node) {
  const Val data = node.input(0);
  const Val indices = node.input(1);
  const int axis = data.axis(node.integer("axis"));
  Val table = as_column(b, data);
  // A matrix of one row can pass for a vector too.
  if (table.rank() == kLeastRank && table.dim(0) == 1) table = b.unsqueeze(table, {kLeastRank});
  if (table.value() == data.value() && (indices.is_constant() || !is_flat(indices))) return {};
  const Val y = b.gather(table, indices.is_constant() ? indices : as_row(b, indices), axis);
  return b.reshape(y, {b.dims(data, 0, axis), b.dims(indices), b.dims(data, axis + 1)});
}

/// Vectors become columns, and the op works on axis 0 as before.
Replacement raised_along_axis(Builder& b, const Match& node) {
  if (node.input(0).rank() != 1) return {};
  Vals inputs = node.inputs();
  const std::size_t vectors = node.is("Concat GatherElements ScatterElements") ? inputs.size() : 1;
  for (std::size_t i = 0; i < vectors; ++i) inputs[i] = as_column(b, inputs[i]);
  Attributes changes;
  if (node.op() == "Slice") {
    inputs.resize(std::max<std::size_t>(inputs.size(), 4));
    inputs[3] = b.ints({0});
  } else if (node.op() == "CumSum") {
    inputs[1] = b.scalar(0, DataType::Int64);
  } else {
    changes.emplace_back("axis", 0);
  }
  Vals outputs = b.again(node, inputs, changes);
  for (Val& output : outputs) {
    if (output) output = b.reshape(output, {b.dim(output, 0)});
  }
  return outputs;
}

Replacement raise_rank(Builder& b, const Match& node) {
  if (node.op() == "Gather") return raised_gather(b, node);
  if (node.is("Concat CumSum GatherElements ScatterElements Slice Split")) return raised_along_axis(b, node);
  const bool computes = (is_elementwise(node.node()) && !node.is("Cast Identity")) || node.op() == "Clip";
  return computes ? raised_elementwise(b, node) : Replacement();
}

Replacement scalar_by_arithmetic(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::optional<Ints> dims = node.output().dims();
  if (!dims || x.is_constant() || dims->empty() == (x.rank() == 0) || !is_plain(x.type())) return {};
  const Val number = x.type() == DataType::Bool ? b.cast(x, DataType::Float) : x;
  const Range range = x.type() == DataType::Bool ? Range{0, 1} : x.range();
  const auto result = [&](Val same) { return b.cast(b.promise(same, range), x.type()); };
  if (dims->empty()) {
    // The bounds of a maximum can be told from the written file too, and those of a sum cannot.
    const Op reduction = x.type() == DataType::Bool ? Op("ReduceMax") : Op("ReduceSum");
    return result(b.op(reduction, {as_row(b, number)}, {{"keepdims", 0}}));
  }
  const int rank = std::max(static_cast<int>(dims->size()), kLeastRank);
  const Val one = b.constant(Tensor::of_ints(number.type(), Ints(rank, 1), {1}));
  return result(b.reshape(number * one, {b.ints(*dims)}));
}

}  // namespace

extern const Rule kRaiseRank = {
    .name = "raise-rank",
    .ops = "*",
    .summary = "Computes on matrices, for a backend that has no scalars or vectors.",
    .details = R"(
    Add(x[N], y[N])     ->  Squeeze(Add(x[1, N], y[1, N]))
    Gather(x[N], i[M])  ->  Squeeze(Gather(x[N, 1], i[1, M]))

It applies to elementwise ops, and to Concat, CumSum, Gather, GatherElements, ScatterElements, Slice and Split.
)",
    .rewrite = raise_rank,
};

extern const Rule kScalarByArithmetic = {
    .name = "scalar-by-arithmetic",
    .ops = "Reshape Squeeze",
    .summary = "Makes a scalar by summing, and a tensor of it by broadcasting, where Reshape does neither.",
    .details = R"(
    Squeeze(x[1, 1])    ->  ReduceSum<keepdims = 0>(x)
    Reshape(x, [1, 1])  ->  x * [[1]]

-0 may come out as 0.
)",
    .rewrite = scalar_by_arithmetic,
};

}  // namespace onnxfit
