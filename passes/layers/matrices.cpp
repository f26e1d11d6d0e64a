#include "passes/layers/matrices.h"

#include <algorithm>
#include <cmath>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement gemm(Builder& b, const Match& node) {
  const auto matrix = [&](std::size_t index, std::string_view transposed) {
    return node.integer(transposed) != 0 ? b.transpose(node.input(index), {1, 0}) : node.input(index);
  };
  const auto factor = [&](std::string_view name) {
    const double value = node.real(name);
    if (is_integer(node.input(0).type()) && value != std::trunc(value))
      decline(cat("it scales integers by a fractional ", name));
    return value;
  };
  const Val product = scaled_matmul(b, matrix(0, "transA"), matrix(1, "transB"), factor("alpha"));
  return node.input(2) && node.real("beta") != 0 ? product + node.input(2) * factor("beta") : product;
}

Replacement gemm_bias(Builder& b, const Match& node) {
  const Val weights = node.input(1);
  const Val bias = node.input(2) ? node.input(2) : b.scalar(0, weights.type());
  if (bias.rank() > 1) return {};
  const Val columns = b.dim(weights, node.integer("transB") != 0 ? 0 : 1);
  return b.again(node, {node.input(0), weights, b.expand(bias, {columns})});
}

Replacement matmul_ranks(Builder& b, const Match& node) {
  const Val left = node.input(0);
  const Val right = node.input(1);
  if (left.rank() == right.rank() && left.rank() > 1) return {};
  const int rank = std::max({left.rank(), right.rank(), 2});
  const auto lifted = [&](Val x) { return b.place(x, rank - x.rank(), rank); };
  Ints added;
  if (left.rank() == 1) added.push_back(-2);
  if (right.rank() == 1) added.push_back(-1);
  return b.squeeze(b.matmul(lifted(left), right.rank() == 1 ? b.place(right, rank - 2, rank) : lifted(right)), added);
}

Replacement matmul_weights_last(Builder& b, const Match& node) {
  const bool swapped = node.input(0).is_constant();
  const Val weights = node.input(swapped ? 0 : 1);
  const Val x = node.input(swapped ? 1 : 0);
  if (!weights.is_constant() || weights.rank() < 2 || x.rank() < 2 || (!swapped && weights.rank() == 2)) return {};
  if (!b.count(weights, 0, weights.rank() - 2).is(1)) return {};
  const auto turned = [&](Val matrices) { return swapped ? b.move_axis(matrices, -1, -2) : matrices; };
  const Val product = turned(b.matmul(turned(x), turned(b.squeeze(weights, axes_from(0, weights.rank() - 2)))));
  return b.unsqueeze(product, axes_from(0, weights.rank() - x.rank()));
}

Replacement matmul_rows(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val weights = node.input(1);
  if (x.rank() <= 3 || weights.rank() != 2) return {};
  return b.reshape(b.matmul(b.merge(x, 0, x.rank() - 1), weights), {b.dims(x, 0, x.rank() - 1), b.dim(weights, 1)});
}

Replacement matmul_each(Builder& b, const Match& node) {
  constexpr std::int64_t kMostMatrices = 64;
  const std::optional<Ints> dims = node.output().dims();
  const auto is_batch = [&](Val x) { return x.is_constant() && x.rank() > 2 && !b.count(x, 0, x.rank() - 2).is(1); };
  if (!dims || node.input(0).rank() < 2 || node.input(1).rank() < 2 || std::ranges::none_of(node.inputs(), is_batch))
    return {};
  const Ints batch(dims->begin(), dims->end() - 2);
  const std::int64_t count = element_count(batch).value_or(0);
  if (count < 1 || count > kMostMatrices) decline(cat("it takes from 1 to ", kMostMatrices, " matrices"));
  const auto stacked = [&](Val x) {
    return b.reshape(b.expand(x, {b.ints(batch), 1, 1}), {count, b.dims(x, x.rank() - 2)});
  };
  const Val left = stacked(node.input(0));
  const Val right = stacked(node.input(1));
  Vals products;
  for (std::int64_t i = 0; i < count; ++i)
    products.push_back(b.matmul(b.slice(left, 0, i, i + 1), b.slice(right, 0, i, i + 1)));
  return b.reshape(b.concat(products, 0), {b.ints(*dims)});
}

Replacement matmul_sum(Builder& b, const Match& node) {
  const Val left = node.input(0);
  const Val right = node.input(1);
  // Where integers are computed as floats anyway, a MatMul of floats does as well.
  if (!is_integer(left.type()) || b.computes_in(left.type()) == DataType::Float) return {};
  if (right.rank() == 1) return b.reduce("ReduceSum", left * right, {-1}, false);
  const Val terms = b.unsqueeze(left, {-1}) * (left.rank() == 1 ? right : b.unsqueeze(right, {-3}));
  return b.reduce("ReduceSum", terms, {-2}, false);
}

int sign_of(const Ints& permutation) {
  int sign = 1;
  for (std::size_t i = 0; i < permutation.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) sign = permutation[j] > permutation[i] ? -sign : sign;
  }
  return sign;
}

Replacement determinant(Builder& b, const Match& node) {
  constexpr std::int64_t kMostRows = 4;
  const Val x = node.input(0);
  const std::int64_t rows = x.size(-1);
  if (rows < 1 || rows > kMostRows) decline(cat("it expands only matrices of 1 to ", kMostRows, " rows"));
  Ints places;
  Ints signs;
  Ints columns = axes_from(0, rows);
  for (bool more = true; more; more = std::ranges::next_permutation(columns).found) {
    for (std::int64_t row = 0; row < rows; ++row) places.push_back(row * rows + columns[row]);
    signs.push_back(sign_of(columns));
  }
  const Val indices = b.constant(Tensor::of_ints(DataType::Int64, {std::ssize(signs), rows}, places));
  const Val terms = b.reduce("ReduceProd", b.gather(b.merge(x, x.axis(-2), x.rank()), indices, -1), {-1}, false);
  return b.reduce("ReduceSum", terms * b.cast(b.ints(signs), x.type()), {-1}, false);
}

}  // namespace

Val scaled_matmul(Builder& b, Val left, Val right, double factor) {
  const bool may_overflow = is_half(left.type()) && std::abs(factor) < 1;
  return may_overflow ? b.matmul(left, right * factor) : b.matmul(left, right) * factor;
}

extern const Rule kGemm = {
    .name = "gemm",
    .ops = "Gemm",
    .fidelity = Fidelity::Rounding,
    .summary = "Multiplies with MatMul, then scales and adds.",
    .details = R"(
    Gemm(a, b, c)  ->  MatMul(a, b) * alpha + c * beta
)",
    .rewrite = gemm,
};

extern const Rule kGemmBias = {
    .name = "gemm-bias",
    .ops = "Gemm",
    .summary = "Gives it a bias for each column, in place of a single one or none.",
    .details = R"(
    Gemm(a, b[K, N])  ->  Gemm(a, b, zeros[N])
)",
    .rewrite = gemm_bias,
};

extern const Rule kMatMulRanks = {
    .name = "matmul-ranks",
    .ops = "MatMul",
    .summary = "Gives both operands the same rank, of at least 2.",
    .details = R"(
    MatMul(a[B, M, K], v[K])  ->  Squeeze(MatMul(a, v[1, K, 1]))
)",
    .rewrite = matmul_ranks,
};

extern const Rule kMatMulWeightsLast = {
    .name = "matmul-weights-last",
    .ops = "MatMul",
    .fidelity = Fidelity::Rounding,
    .summary = "Makes a constant operand a plain matrix on the right, as in a fully connected layer.",
    .details = R"(
    MatMul(w, x)           ->  Transpose(MatMul(Transpose(x), Transpose(w)))
    MatMul(x, w[1, K, N])  ->  MatMul(x, w[K, N])
)",
    .rewrite = matmul_weights_last,
};

extern const Rule kMatMulRows = {
    .name = "matmul-rows",
    .ops = "MatMul",
    .fidelity = Fidelity::Rounding,
    .summary = "Stacks the rows of four axes or more into one matrix, where they are all multiplied by the same.",
    .details = R"(
    MatMul(x[N, H, W, C], w[C, K])  ->  Reshape(MatMul(x[N*H*W, C], w), [N, H, W, K])
)",
    .rewrite = matmul_rows,
};

extern const Rule kMatMulEach = {
    .name = "matmul-each",
    .ops = "MatMul",
    .fidelity = Fidelity::Rounding,
    .summary = "Multiplies by each of up to 64 constant matrices on its own.",
    .details = R"(
    MatMul(x[2, M, K], w[2, K, N])  ->  Concat(MatMul(x[:1], w[:1]), MatMul(x[1:], w[1:]))
)",
    .rewrite = matmul_each,
};

extern const Rule kMatMulSum = {
    .name = "matmul-sum",
    .ops = "MatMul",
    .summary = "Multiplies integer matrices by broadcasting and summing.",
    .details = R"(
    MatMul(a[M, K], b[K, N])  ->  ReduceSum(a[M, K, 1] * b[1, K, N])

It holds all M * K * N products at once, and the report warns where that is much.
)",
    .rewrite = matmul_sum,
};

extern const Rule kDeterminant = {
    .name = "determinant",
    .ops = "Det",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Sums Leibniz's formula, for matrices of up to 4 rows.",
    .details = R"(
    Det(x)  ->  ReduceSum(ReduceProd(Gather(x, permutations)) * signs)

It does not pivot, so the error is relative to the largest term, and not to the result.
)",
    .rewrite = determinant,
};

}  // namespace onnxfit
