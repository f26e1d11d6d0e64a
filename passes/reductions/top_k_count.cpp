// TopK whose K is not constant, or too large.
#include <ranges>

#include "passes/layers/layout.h"
#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// What every element beats, or at worst ties with. It is finite if they all are known to be.
double worst_of(const Match& node) {
  const Val x = node.input(0);
  const bool largest = node.integer("largest") != 0;
  if (!is_float(x.type())) return largest ? finite_range(x.type()).min : finite_range(x.type()).max;
  return largest ? 2 * std::min(x.range().min, -1.0) : 2 * std::max(x.range().max, 1.0);
}

/// The most that a count can be. Exporters spell `min(a, b)` in ways whose range analysis does not find.
double most_of(Builder& b, Val count) {
  const auto bare = [](Val x) { return x.behind("Reshape Squeeze Unsqueeze"); };
  double most = count.range().max;
  if (const Node* view = count.produced_by("Cast Reshape Squeeze Unsqueeze")) {
    const Val source = b.val(view->input(0));
    if (is_integer(source.type()) && holds_every(count.type(), source.type()))
      most = std::min(most, most_of(b, source));
  } else if (const Node* least = count.produced_by("ReduceMin"); least && count.facts().dims()) {
    const Val list = b.val(least->input(0)).behind("Cast");
    const Node* joined = list.range().within(integer_range(count.type())) ? list.produced_by("Concat") : nullptr;
    for (const Val part : joined&& list.rank() == 1 ? Match(b, *joined).inputs() : Vals{}) {
      if (part.dim(0).lower_bound() > 0 && element_count(*count.facts().dims()) == 1)
        most = std::min(most, part.range().max);
    }
  } else if (const Node* choice = count.produced_by("Where")) {
    const Node* test = b.val(choice->input(0)).produced_by("Greater GreaterOrEqual Less LessOrEqual");
    const auto is_same = [&](Value* x, Value* y) {
      return bare(b.val(x)).value() == bare(b.val(y)).value() ||
             (b.val(x).is_constant() && b.val(y).is(b.val(x).range().max) && b.val(x).tensor().size() == 1);
    };
    const std::size_t lower = test && test->is("Less LessOrEqual") ? 0 : 1;
    if (test && is_same(test->input(lower), choice->input(1)) && is_same(test->input(1 - lower), choice->input(2))) {
      most = std::min(choice->input(1)->facts.range.max, choice->input(2)->facts.range.max);
    }
  }
  return most;
}

Replacement top_k_bound(Builder& b, const Match& node) {
  constexpr double kMostElements = 1 << 16;
  const Val k = node.input(1);
  if (k.is_constant()) return {};
  Val x = node.input(0);
  const int axis = x.axis(node.integer("axis"));
  const double bound = std::min(most_of(b, k), b.dim(x, axis).range().max);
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
      const Val taken = b.expand(b.scalar(largest ? Range{}.min : Range{}.max, x.type()), {b.dims(passes.back())});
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

The bound comes from a minimum, which may be spelled with Where or ReduceMin, or from a static size of the axis.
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
