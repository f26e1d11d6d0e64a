// TopK whose K is not constant, or too large.
#include <ranges>

#include "passes/layers/layout.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// What every element beats, or ties with.
double worst_of(const Match& node) {
  const DataType type = node.input(0).type();
  const Range all = is_float(type) ? Range{} : finite_range(type);
  return node.integer("largest") != 0 ? all.min : all.max;
}

Replacement top_k_bound(Builder& b, const Match& node) {
  constexpr double kMostElements = 1 << 16;
  const Val k = node.input(1);
  if (k.is_constant()) return {};
  Val x = node.input(0);
  const int axis = x.axis(node.integer("axis"));
  const double bound = std::min(k.range().max, b.dim(x, axis).range().max);
  if (bound > kMostElements) decline("nothing bounds its K, neither a Min nor a static size of its axis");
  const auto most = std::max<std::int64_t>(static_cast<std::int64_t>(bound), 1);
  if (x.dim(axis).lower_bound() < most) x = padded(b, x, axis, 0, most, worst_of(node));
  Vals outputs = b.again(node, {x, b.ints({most})}, {{"sorted", 1}});
  for (Val& output : outputs) output = output ? b.slice(output, axis, 0, k) : output;
  return outputs;
}

Replacement top_k_passes(Builder& b, const Match& node) {
  constexpr std::int64_t kMostPasses = 64;
  const Val x = node.input(0);
  if (!node.input(1).is_constant() || !is_float(x.type())) return {};
  const std::int64_t k = node.input(1).ints().at(0);
  const Attribute axis = {"axis", x.axis(node.integer("axis"))};
  const auto best = [&](Val keys, std::int64_t count) {
    return b.ops("TopK", {keys, b.ints({count})}, {axis, {"largest", node.integer("largest")}}, 2)[1];
  };
  const auto counts = std::views::iota(std::int64_t{1}, std::clamp<std::int64_t>(k, 1, Builder::kEnd));
  const std::int64_t each =
      std::ranges::partition_point(counts, [&](std::int64_t count) { return b.accepts(best(x, count)); }) -
      counts.begin();
  if (each == 0 || b.accepts(best(x, k))) return {};
  if (k > each * kMostPasses) decline(cat("it would take more than ", kMostPasses, " passes"));

  // Elements that have been taken become infinite, so the others must not be.
  const Range finite = finite_range(x.type());
  const bool largest = node.integer("largest") != 0;
  Val keys = x;
  if (!x.range().within(finite)) {
    b.assume("one-extreme", "no row that TopK sorts holds both an infinity and the finite number next to it", x);
    b.unsafe_in_fp16("A long TopK tells infinities from the largest float, which float16 cannot hold.");
    keys = largest ? b.max(x, finite.min) : b.min(x, finite.max);
  }
  Vals passes;
  for (std::int64_t done = 0; done < k; done += each) {
    if (done > 0) {
      const Val taken = b.expand(b.scalar(worst_of(node), x.type()), {b.dims(passes.back())});
      keys = b.op("ScatterElements", {keys, passes.back(), taken}, {axis});
    }
    passes.push_back(best(keys, std::min(each, k - done)));
  }
  const Val indices = b.concat(passes, *axis.as<std::int64_t>());
  return {b.op("GatherElements", {x, indices}, {axis}), indices};
}

}  // namespace

extern const Rule kTopKBound = {
    .name = "top-k-bound",
    .ops = "TopK",
    .summary = "Takes as many elements as a computed K can be at most, and cuts them to K.",
    .details = R"(
    TopK(x, Min(n, 1000))  ->  TopK(Concat(x, 1000 times -inf), 1000)[:Min(n, 1000)]

The bound comes from how K is computed, or from a static size of the axis.
)",
    .rewrite = top_k_bound,
};

extern const Rule kTopKPasses = {
    .name = "top-k-passes",
    .ops = "TopK",
    .fidelity = Fidelity::Conditional,
    .summary = "Sorts in several passes, each as long as the target allows.",
    .details = R"(
    first = TopK(x, 3840)
    TopK(x, 4096)  ->  Concat(first, TopK(x with -inf at first, 256))

Infinite elements are sorted as the finite number next to them. Unless the range of `x` rules them out, it assumes that
no row holds both.
)",
    .rewrite = top_k_passes,
};

}  // namespace onnxfit
