// Scatters whose indices may be anything, and may repeat.
#include "passes/indexing/positions.h"
#include "passes/indexing/scatter.h"

namespace onnxfit {
namespace {

Val wrapped_indices(Builder& b, const Match& node) {
  return b.wrap(b.cast(node.input(1), DataType::Int64), b.dim(node.input(0), node.integer("axis")));
}

/// Whether a ScatterElements writes to known places. As a ScatterND it then needs no comparison of all with all.
bool has_known_places(const Match& node) {
  const std::optional<Ints> dims = node.input(0).facts().dims();
  return node.input(1).is_constant() && dims && element_count(*dims).value_or(kMostPositions) < kMostPositions;
}

Replacement scatter_elements(Builder& b, const Match& node) {
  if (node.text("reduction") != "none" || !spans_data(node) || has_known_places(node)) return {};
  const Val x = node.input(0);
  const int axis = x.axis(node.integer("axis"));
  const Val from = sources(b, wrapped_indices(b, node), axis, b.dim(x, axis));
  return b.op("GatherElements", {b.concat({x, node.input(2)}, axis), from}, {{"axis", axis}});
}

/// Lines up each element of `x` with all updates along `axis`, blanks those that go elsewhere, and reduces.
Val reduced(Builder& b, Val x, Val indices, Val updates, int axis, Op op) {
  const Val own = b.unsqueeze(x, {axis + 1});
  const bool extreme = op == "Max" || op == "Min";
  const Val neutral = extreme ? own : b.scalar(op == "Mul" ? 1 : 0, x.type());
  const Val terms = b.where(hits(b, indices, axis, b.dim(x, axis)), b.unsqueeze(updates, {axis}), neutral);
  const Op reduction = Op::named(cat("Reduce", extreme ? op.name() : (op == "Mul" ? "Prod" : "Sum")));
  return b.reduce(reduction, b.concat({own, terms}, axis + 1), {axis + 1}, false);
}

Replacement scatter_reduce(Builder& b, const Match& node) {
  const Op op = combining_op(node);
  if (!op) return {};
  const Val data = node.input(0);
  if (node.op() == "ScatterElements") {
    if (!spans_data(node) || (op == "Add" && has_known_places(node))) return {};
    return reduced(b, data, wrapped_indices(b, node), node.input(2), data.axis(node.integer("axis")), op);
  }
  const auto [x, positions, updates] = rows_of(b, node);
  // Rows that are named once need no reduction, and scatter-rows writes them.
  if (positions.is_constant() && are_distinct(positions.ints())) return {};
  const bool by_table = op == "Add" && positions.is_constant() && x.dim(0).is_static() && b.choose(2) == 0;
  const Val result = by_table ? x + add_up(b, updates, 0, positions.ints(), x.size(0))
                              : reduced(b, x, b.place(positions, 0, x.rank()), updates, 0, op);
  return b.reshape(result, {b.dims(data)});
}

}  // namespace

extern const Rule kScatterElements = {
    .name = "scatter-elements",
    .ops = "ScatterElements",
    .summary = "Gathers each element from the data or from the updates.",
    .details = R"(
    ScatterElements<axis=1>(x[B, N], i[B, K], v)  ->  GatherElements(Concat(x, v), source)

`source` is found by comparing every index with every place on its axis, which takes B * N * K elements, and gets a
warning if that is many. Of several updates to one place, the last wins.
)",
    .rewrite = scatter_elements,
};

extern const Rule kScatterReduce = {
    .name = "scatter-reduce",
    .ops = "ScatterElements ScatterND",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Reduces each element together with the updates that name it.",
    .details = R"(
    ScatterND<"add">(x[N], i[K, 1], v)  ->  ReduceSum(Concat(x[:, None], Where(Range(N)[:, None] == i, v, 0)))

That takes N * K times the size of a row, and gets a warning if that is much. A sum by constant indices instead gathers
the terms of each row by a stored table.
)",
    .rewrite = scatter_reduce,
};

}  // namespace onnxfit
