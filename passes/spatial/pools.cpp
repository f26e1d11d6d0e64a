// Pools from other pools, or from reductions.
#include <algorithm>

#include "passes/spatial/window.h"

namespace onnxfit {
namespace {

/// The p-norm, given a way to sum.
template <typename Sum>
Val norm(Builder& b, Val x, std::int64_t p, const Sum& sum) {
  if (p < 1) decline("its p is not positive");
  if (p == 1) return sum(b.abs(x));
  if (p == 2) return b.sqrt(sum(x * x));
  // The second Abs shows a backend whose Pow takes no negative base that there is none.
  return b.pow(b.abs(sum(b.pow(b.abs(x), p))), 1.0 / static_cast<double>(p));
}

Replacement lp_pool(Builder& b, const Match& node) {
  if (!is_explicit(node)) return {};
  const Window window = written_window(node);
  double taps = 1;
  for (const Sweep& sweep : window) taps *= static_cast<double>(sweep.kernel);
  return norm(b, pad(b, node.input(0), window), node.integer("p"),
              [&](Val powers) { return b.op("AveragePool", {powers}, attributes_of(unpadded(window))) * taps; });
}

Replacement global_pool(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Ints axes = axes_from(kFirstSpatial, x.rank());
  if (node.op() == "GlobalMaxPool") return b.reduce("ReduceMax", x, axes);
  if (node.op() == "GlobalAveragePool") return b.reduce("ReduceMean", x, axes);
  const auto sum = [&](Val powers) { return b.reduce("ReduceSum", powers, axes); };
  return b.cast(norm(b, b.widen(x), node.integer("p"), sum), x.type());
}

/// The window of a pool that has nothing but kernel, strides and dilations. None for any other.
std::optional<Window> bare_window(const Match& node) {
  if (!is_explicit(node) || node.wants(1)) return std::nullopt;
  const Window window = written_window(node);
  return is_padded(window) ? std::nullopt : std::optional(window);
}

Replacement pool_subsample(Builder& b, const Match& node) {
  Window window = bare_window(node).value_or(Window{});
  const auto dilated = [](const Sweep& sweep) { return sweep.dilation > 1; };
  const auto on_grid = [](const Sweep& sweep) { return sweep.stride % sweep.dilation == 0; };
  if (std::ranges::none_of(window, dilated) || !std::ranges::all_of(window, on_grid)) return {};
  Val x = node.input(0);
  for (int i = 0; i < std::ssize(window); ++i) {
    x = b.slice(x, kFirstSpatial + i, 0, Builder::kEnd, window[i].dilation);
    window[i] = {.kernel = window[i].kernel, .stride = window[i].stride / window[i].dilation};
  }
  return slide(b, node, x, window);
}

Replacement pool_gather(Builder& b, const Match& node) {
  const std::optional<Window> window = bare_window(node);
  if (!window) return {};
  Val y = node.input(0);
  for (int axis = kFirstSpatial; const Sweep& sweep : *window) {
    if (sweep.kernel > 1 || sweep.stride > 1) {
      const Val size = b.dim(y, axis);
      const Val taps = b.gather(y, b.promise(tap_positions(b, size, sweep), {0, size.range().max}), axis);
      y = b.reduce(node.op() == "MaxPool" ? Op("ReduceMax") : Op("ReduceMean"), taps, {axis}, false);
    }
    ++axis;
  }
  return y;
}

Replacement max_pool_indices(Builder& b, const Match& node) {
  if (!is_explicit(node) || !node.wants(1)) return {};
  const Val x = node.input(0);
  const Window window = written_window(node);
  if (std::ranges::any_of(window, [](const Sweep& sweep) { return sweep.is_padded() && sweep.dilation > 1; })) {
    decline("it has both padding and dilation");
  }
  const Val positions = flat_tap_positions(b, x, window);
  const Val taps = b.gather(b.merge(x, kFirstSpatial, x.rank()), positions, kFirstSpatial);
  const Val best = b.op("ArgMax", {taps}, {{"axis", kFirstSpatial}, {"keepdims", 0}});

  const Val reported = node.integer("storage_order") == 0 ? positions : flat_tap_positions(b, x, window, true);
  const Val count = b.dim(positions, 1);
  const Val in_image = b.gather(b.merge(reported, 0, 2), best * count + b.iota(count), 0);
  const Val images = b.reshape(b.iota(b.count(x, 0, kFirstSpatial)), {b.dims(x, 0, kFirstSpatial), 1});
  const Sizes sizes = {b.dims(x, 0, kFirstSpatial), all_places(b, x, window)};
  return {b.op("MaxPool", {x}, attributes_of(window)), b.reshape(in_image + images * b.count(x, kFirstSpatial), sizes)};
}

Replacement max_unpool(Builder& b, const Match& node) {
  if (node.input(2)) decline("runtimes disagree on what its indices mean beside an output_shape");
  const Val x = node.input(0);
  Sizes sizes = {b.dims(x, 0, kFirstSpatial)};
  Val count = b.count(x, 0, kFirstSpatial);
  for (int axis = kFirstSpatial; const Sweep& sweep : written_window(node)) {
    const Val size = b.dim(x, axis++) * sweep.stride + (sweep.kernel - sweep.stride - sweep.before - sweep.after);
    sizes.emplace_back(size);
    count = count * size;
  }
  const Val zeros = b.expand(b.scalar(0, x.type()), {count});
  const Val indices = b.promise(b.merge(node.input(1), 0, x.rank()), {0, count.range().max});
  return b.reshape(b.op("ScatterElements", {zeros, indices, b.merge(x, 0, x.rank())}), sizes);
}

}  // namespace

extern const Rule kLpPool = {
    .name = "lp-pool",
    .ops = "LpPool",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Sums the powers with an AveragePool.",
    .details = R"(
    LpPool<p>(x)  ->  (AveragePool(|Pad(x)| ^ p) * taps) ^ (1 / p)
)",
    .rewrite = lp_pool,
};

extern const Rule kGlobalPool = {
    .name = "global-pool",
    .ops = "GlobalAveragePool GlobalLpPool GlobalMaxPool",
    .fidelity = Fidelity::Rounding,
    .summary = "Reduces over the spatial axes.",
    .details = R"(
    GlobalAveragePool(x[N, C, H, W])  ->  ReduceMean(x, [2, 3])
    GlobalLpPool<p>(x[N, C, H, W])    ->  ReduceSum(|x| ^ p, [2, 3]) ^ (1 / p)
)",
    .rewrite = global_pool,
};

extern const Rule kPoolSubsample = {
    .name = "pool-subsample",
    .ops = "AveragePool MaxPool",
    .fidelity = Fidelity::Rounding,
    .summary = "Replaces a dilation that divides the stride with a strided Slice.",
    .details = R"(
    MaxPool<dilations = [2], strides = [4]>(x)  ->  MaxPool<strides = [2]>(x[:, :, ::2])
)",
    .rewrite = pool_subsample,
};

extern const Rule kPoolGather = {
    .name = "pool-gather",
    .ops = "AveragePool MaxPool",
    .fidelity = Fidelity::Rounding,
    .summary = "Gathers the taps of the windows and reduces them, one axis at a time.",
    .details = R"(
    MaxPool(x[N, C, L])  ->  ReduceMax(Gather(x, positions[taps, places], axis = 2), [2])

It takes any dilation and any number of spatial axes. The gathered tensor is `kernel / stride` times as large as the input.
)",
    .rewrite = pool_gather,
};

extern const Rule kMaxPoolIndices = {
    .name = "max-pool-indices",
    .ops = "MaxPool",
    .summary = "Finds MaxPool's indices with an ArgMax over the taps of each window.",
    .details = R"(
    y, i = MaxPool(x)  ->  y = MaxPool(x);  i = positions[ArgMax(Gather(x, positions))] + the start of each image

The first of equal values wins. An axis cannot have both padding and dilation.
)",
    .rewrite = max_pool_indices,
};

extern const Rule kMaxUnpool = {
    .name = "max-unpool",
    .ops = "MaxUnpool",
    .summary = "Scatters the values into a flat tensor of zeros.",
    .details = R"(
    MaxUnpool(x, i)  ->  Reshape(ScatterElements(zeros, Flatten(i), Flatten(x)))
)",
    .rewrite = max_unpool,
};

}  // namespace onnxfit
