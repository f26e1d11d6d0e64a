// Products of matrices, and the layers that are made of them.
#include <algorithm>
#include <cmath>
#include <map>

#include "ops/registry.h"
#include "ops/support/numbers.h"
#include "ops/support/positions.h"

namespace onnxfit::inference {
namespace {

void describe_matmul(const Operands& in, Results& out) {
  if (out[0].type == DataType::Undefined) out[0].type = in[1].type;
  if (!in[0].shape || !in[1].shape) return;
  const Shape& a = *in[0].shape;
  const Shape& b = *in[1].shape;
  require(!a.empty() && !b.empty(), "it multiplies a scalar");
  const auto batch = [](const Shape& shape) { return part(shape, 0, std::max<std::size_t>(shape.size(), 2) - 2); };
  const Dim& inner = b[batch(b).size()];
  require(!inner.is_static() || !a.back().is_static() || inner == a.back(), "it cannot multiply ", a, " by ", b);
  Shape shape = broadcast(batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  out[0].shape = std::move(shape);
}

TensorPtr compute_matmul(const Operands& in, const Wanted& wanted) {
  constexpr Int kMostProducts = 1 << 22;
  const Ints a = in.dims(0);
  const Ints b = in.dims(1);
  const Int rows = a.size() > 1 ? a[a.size() - 2] : 1;
  const Int inner = a.back();
  const Int columns = b.size() > 1 ? b.back() : 1;
  const Int count = element_count(wanted.dims).value();
  if (inner > kMostProducts / count) return nullptr;
  const auto per_batch = [&](const Ints& dims) {
    Ints spread(wanted.dims.begin(), wanted.dims.end() - (a.size() > 1) - (b.size() > 1));
    spread.insert(spread.end(), dims.end() - std::min<std::size_t>(dims.size(), 2), dims.end());
    return spread;
  };
  const auto multiply = [&](const auto& left, const auto& right, const auto& plus, const auto& times) {
    std::decay_t<decltype(left)> result(count);
    for (Int i = 0; i < count; ++i) {
      const Int column = i / (rows * columns) * inner * columns + i % columns;
      for (Int k = 0; k < inner; ++k) {
        result[i] = plus(result[i], times(left[i / columns * inner + k], right[column + k * columns]));
      }
    }
    return store(wanted, result);
  };
  if (is_float(wanted.type)) {
    return multiply(reals_as(in, 0, per_batch(a)), reals_as(in, 1, per_batch(b)), std::plus{}, std::multiplies{});
  }
  return multiply(integers_as(in, 0, per_batch(a)), integers_as(in, 1, per_batch(b)), wrapping_add, wrapping_multiply);
}

void describe_gemm(const Operands& in, Results& out) {
  const auto matrix = [&](std::size_t index, std::string_view transposed) {
    Shape shape = in[index].shape ? *in[index].shape : unknown_shape(2);
    require(shape.size() == 2, "its input ", shape, " is no matrix");
    if (in.integer(transposed, 0) != 0) std::ranges::reverse(shape);
    return shape;
  };
  const Shape a = matrix(0, "transA");
  const Shape b = matrix(1, "transB");
  require(!a[1].is_static() || !b[0].is_static() || a[1] == b[0], "it cannot multiply ", a, " by ", b);
  out[0].shape = {a[0], b[1]};
}

/// Einsum's equation, with each "..." as one ".".
std::string compact_equation(const Operands& in) {
  std::string equation(in.text("equation", ""));
  std::erase(equation, ' ');
  for (std::size_t at = 0; (at = equation.find("...", at)) != std::string::npos;) equation.erase(at++, 2);
  return equation;
}

/// The axes that each label stands for: one, or for "." any number.
using Labels = std::map<char, Shape>;

void bind_labels(std::string_view term, const Shape& shape, Labels& labels) {
  const auto dots = std::ranges::count(term, '.');
  require(dots == 0 ? term.size() == shape.size() : dots == 1 && term.size() <= shape.size() + 1,
          "its equation does not suit its input ", shape);
  std::size_t axis = 0;
  for (const char label : term) {
    const std::size_t width = label == '.' ? shape.size() + 1 - term.size() : 1;
    labels[label] = broadcast(labels[label], part(shape, axis, axis + width));
    axis += width;
  }
}

void describe_einsum(const Operands& in, Results& out) {
  const std::string equation = compact_equation(in);
  const std::size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow);
  require(std::ranges::count(terms, ',') + 1 == in.count(), "its equation does not suit ", in.count(), " inputs");
  Labels labels = {{'.', {}}};
  for (std::size_t i = 0, start = 0; i < in.count(); ++i) {
    if (!in[i].shape) return;
    const std::string term = terms.substr(start, terms.find(',', start) - start);
    bind_labels(term, *in[i].shape, labels);
    start += term.size() + 1;
  }
  std::string result = arrow == std::string::npos ? "" : equation.substr(arrow + 2);
  for (const auto& [label, sizes] : labels) {
    if (arrow == std::string::npos && (label == '.' || std::ranges::count(terms, label) == 1)) result += label;
  }
  Shape shape;
  for (const char label : result) {
    require(labels.contains(label), "no input has the label ", label, " of its result");
    shape = joined(std::move(shape), labels[label]);
  }
  out[0].shape = std::move(shape);
}

/// An operand of Attention as [batch, heads, length, head size].
Shape by_heads(const Operands& in, std::size_t index, std::string_view heads_attribute) {
  Shape shape = in[index].shape.value_or(unknown_shape(4));
  if (shape.size() == 4) return shape;
  const std::int64_t heads = in.integer(heads_attribute, 0);
  require(shape.size() == 3 && heads > 0, "its input ", shape, " cannot be split into heads");
  return {shape[0], heads, shape[1], floor_quotient(shape[2], heads)};
}

void describe_attention(const Operands& in, Results& out) {
  const Shape query = by_heads(in, 0, "q_num_heads");
  const Shape key = by_heads(in, 1, "kv_num_heads");
  const Shape value = by_heads(in, 2, "kv_num_heads");
  const Dim total = key[2] + (in.has(4) ? by_heads(in, 4, "kv_num_heads")[2] : 0);
  if (in[0].rank() == 3) out[0].shape = {query[0], query[2], query[1] * value[3]};
  if (in[0].rank() == 4) out[0].shape = {query[0], query[1], query[2], value[3]};
  if (out.size() > 1) out[1].shape = {key[0], key[1], total, key[3]};
  if (out.size() > 2) {
    out[2].type = in[2].type;
    out[2].shape = {value[0], value[1], total, value[3]};
  }
  if (out.size() > 3) out[3].shape = {query[0], query[1], query[2], total};
}

double work_of_matmul(const Node& node, const Measure& measure) {
  return work_of_results(node, measure) * measure.size(node.input(0), -1);
}

/// Each of a matrix product's three sizes occurs in two of its three tensors.
double work_of_contraction(const Node& node, const Measure& measure) {
  const double made = work_of_results(node, measure);
  return std::max(made, std::sqrt(made * measure.elements(node.input(0)) * measure.elements(node.input(1))));
}

double work_of_recurrence(const Node& node, const Measure& measure) {
  const double steps = measure.size(node.input(0), 0) * measure.size(node.input(0), 1);
  return steps * (measure.elements(node.input(1)) + measure.elements(node.input(2)));
}

double work_of_attention(const Node& node, const Measure& measure) {
  return 2 * measure.elements(node.input(0)) * measure.size(node.input(1), -2);
}

}  // namespace

void define_matrices(Registry& ops) {
  ops.define("MatMul Gemm Einsum", {.traits = kArithmetic | kMayOverflow});
  ops.define("MatMul",
             {.traits = kRing, .describe = describe_matmul, .compute = compute_matmul, .work = work_of_matmul});
  ops.define("MatMulInteger QLinearMatMul", {.traits = kTypeBound, .work = work_of_matmul});
  ops.define("Gemm", {.describe = describe_gemm, .work = work_of_contraction});
  ops.define("Einsum", {.describe = describe_einsum, .work = work_of_contraction});
  ops.define("RNN GRU LSTM", {.work = work_of_recurrence});
  ops.define("Attention", {.describe = describe_attention, .work = work_of_attention});
  ops.define("Det LinearAttention RotaryEmbedding", {});
}

}  // namespace onnxfit::inference
