// The layers that divide by a norm.
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement lp_norm(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::int64_t p = node.integer("p");
  if (p != 1 && p != 2) decline("its p is neither 1 nor 2");
  const Val norm = b.reduce(p == 1 ? "ReduceL1" : "ReduceL2", x, {node.integer("axis")});
  return x / (norm + b.cast(b.equal(norm, 0), x.type()));
}

/// The mean of each element's `size` neighbours along the channels, with zeros beyond the ends.
Val channel_average(Builder& b, Val x, std::int64_t size) {
  const Val image = b.unsqueeze(x, {1});
  const std::size_t axes = x.shape().size() - 1;
  Ints kernel(axes, 1);
  Ints pads(2 * axes, 0);
  kernel[0] = size;
  pads[0] = (size - 1) / 2;
  pads[axes] = size / 2;
  return b.squeeze(b.op("AveragePool", {image}, {{"kernel_shape", kernel}, {"pads", pads}, {"count_include_pad", 1}}),
                   {1});
}

Replacement lrn(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const std::int64_t size = node.integer("size");
  if (x.rank() < 2 || size < 1) decline("it needs channels, and a positive size");
  const bool as_rows = b.choose(2) == 1;
  const Val squares = x * x;
  const Val average = as_rows ? b.reshape(channel_average(b, b.merge(squares, 2, x.rank()), size), {b.dims(x)})
                              : channel_average(b, squares, size);
  return x / b.pow(b.promise(average, {.min = 0}) * node.real("alpha") + node.real("bias"), node.real("beta"));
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
    .summary = "Pools the squares along the channels.",
    .details = R"(
    LRN(x)  ->  x / Pow(AveragePool(x * x) * alpha + bias, beta)

The pool takes the channels as a spatial axis.
)",
    .rewrite = lrn,
};

}  // namespace onnxfit
