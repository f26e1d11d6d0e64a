// The layers that divide by a norm.
#include "passes/layers/layout.h"

namespace onnxfit {
namespace {

Replacement lp_norm(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::int64_t p = node.integer("p");
  if (p != 1 && p != 2) decline("its p is neither 1 nor 2");
  const Val norm = b.reduce(p == 1 ? Op("ReduceL1") : Op("ReduceL2"), x, {node.integer("axis")});
  return x / (norm + b.cast(b.equal(norm, 0), x.type()));
}

Replacement lrn(Builder& b, const Match& node) {
  constexpr std::int64_t kWidestWindow = 64;
  const Val x = node.input(0);
  const std::int64_t size = node.integer("size");
  if (size < 1 || size > kWidestWindow) decline(cat("it takes only windows of 1 to ", kWidestWindow, " channels"));
  const Val squares = padded(b, x * x, 1, (size - 1) / 2, size / 2, 0);
  Val sum = b.slice(squares, 1, size - 1);
  for (std::int64_t shift = 0; shift < size - 1; ++shift) sum = sum + b.slice(squares, 1, shift, shift + 1 - size);
  const Val base = b.promise(sum, {.min = 0}) * (node.real("alpha") / size) + node.real("bias");
  return x / b.pow(base, node.real("beta"));
}

}  // namespace

extern const Rule kLpNorm = {
    .name = "lp-norm",
    .ops = "LpNormalization",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Divides by the norm, or by 1 where that is 0.",
    .details = R"(
    n = ReduceL1(x) or ReduceL2(x)
    LpNormalization(x)  ->  x / (n + Cast(Equal(n, 0)))
)",
    .rewrite = lp_norm,
};

extern const Rule kLrn = {
    .name = "lrn",
    .ops = "LRN",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Adds up the squares of neighbouring channels, as shifted slices.",
    .details = R"(
    s = Pad(x * x)
    LRN<size = 3>(x)  ->  x / Pow((s[:, :-2] + s[:, 1:-1] + s[:, 2:]) * (alpha / 3) + bias, beta)
)",
    .rewrite = lrn,
};

}  // namespace onnxfit
