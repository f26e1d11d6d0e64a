#include "passes/layers/layout.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kAssumedLength = 1 << 20;
// Longer lists of indices are computed at run time, since each step has its own.
constexpr std::int64_t kMostStoredIndices = 4096;

std::int64_t longest(Builder& b, const Dim& length) {
  if (!length.is_static()) {
    b.assume("scan-length",
             cat("no dynamic axis of a running sum or product, or of a mask whose places are counted, is longer than ",
                 kAssumedLength));
  }
  return length.value().value_or(kAssumedLength);
}

/// For each position, the partner of its partner: twice as far away.
Val doubled(Builder& b, Val partners, std::int64_t length) {
  if (length <= kMostStoredIndices) return b.gather(partners, partners, 0);
  return b.promise(b.unfolded("Gather", {partners, partners}), {.min = 0});
}

Replacement cumulative(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const int axis = x.axis(static_cast<std::int64_t>(node.input(1).number("its axis")));
  if (x.dim(axis) == 0) return x;
  const bool sums = node.op() == "CumSum";
  const int reverse = node.integer("reverse") != 0 ? 1 : 0;
  const std::int64_t length = longest(b, x.dim(axis));

  // A neutral element stands before the first, and is the partner of all that have no other.
  Val totals = padded(b, x, axis, 1 - reverse, reverse, sums ? 0 : 1);
  const Val size = b.dim(x, axis);
  Val partners = b.promise(reverse ? b.list({b.iota(size) + 1, size}) : b.list({0, b.iota(size)}), {.min = 0});
  for (std::int64_t covered = 1; covered < length; covered *= 2) {
    totals = binary(sums ? Op("Add") : Op("Mul"), totals, b.gather(totals, partners, axis));
    partners = doubled(b, partners, length);
  }
  const bool drops_last = (node.integer("exclusive") != 0) != (reverse != 0);
  return drops_last ? b.slice(totals, axis, 0, -1) : b.slice(totals, axis, 1);
}

}  // namespace

extern const Rule kCumulative = {
    .name = "cumulative",
    .ops = "CumProd CumSum",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Accumulates in a logarithmic number of steps, each of which reaches twice as far.",
    .details = R"(
    y = x + shift(x, 1);  y = y + shift(y, 2);  y = y + shift(y, 4);  ...

Integers stay integers, and an infinity or a NaN reaches only the elements after it, which a triangular MatMul would not
ensure. A dynamic axis gets 20 steps, and is assumed to be no longer than 2^20; with `--dim` it gets just those it needs.
)",
    .rewrite = cumulative,
};

}  // namespace onnxfit
