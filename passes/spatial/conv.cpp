// Convolutions whose batch, groups, stride, bias or weights a backend refuses.
#include <algorithm>
#include <numeric>

#include "passes/spatial/window.h"

namespace onnxfit {
namespace {

constexpr int kImageRank = 4;

/// The number of groups, which divides the output channels.
std::int64_t groups_of(const Match& node) {
  const std::int64_t groups = node.integer("group");
  if (groups < 1 || node.input(1).size(0) % groups != 0) decline("its groups do not divide its channels");
  return groups;
}

Replacement conv_bias(Builder& b, const Match& node) {
  if (!node.input(2)) return {};
  return add_bias(b, b.again(node, {node.input(0), node.input(1)})[0], node.input(2));
}

Replacement conv_batch(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (x.rank() != kImageRank || x.dim(0) == 1 || !is_explicit(node)) return {};
  Window window = written_window(node);
  const Sweep down = window[0];
  // Each image gets a band of the stack, which holds its padding too and starts on a multiple of the stride.
  const std::int64_t height = x.size(2);
  const std::int64_t rows = (down.before + height + down.after + down.stride - 1) / down.stride;
  const Val bands = pad(b, x, {{.before = down.before, .after = rows * down.stride - down.before - height}, {}});
  const Val stack =
      b.reshape(b.transpose(bands, {1, 0, 2, 3}), {1, b.dim(x, 1), b.dim(x, 0) * (rows * down.stride), b.dim(x, 3)});

  window[0].before = 0;
  window[0].after = std::max<std::int64_t>(down.extent() - down.stride, 0);  // For the last band to be as high.
  const Val y = slide(b, node, stack, window)[0];
  const Val images = b.reshape(y, {b.dim(y, 1), b.dim(x, 0), rows, b.dim(y, 3)});
  return b.transpose(b.slice(images, 2, 0, places(b.dim(x, 2), down)), {1, 0, 2, 3});
}

Replacement conv_groups(Builder& b, const Match& node) {
  if (node.integer("group") == 1 || !is_explicit(node)) return {};
  const Val x = node.input(0);
  const Val weights = node.input(1);
  const std::int64_t groups = groups_of(node);
  const std::int64_t inputs = weights.size(1);
  const std::int64_t outputs = weights.size(0) / groups;
  if (outputs <= 1) return {};

  constexpr std::int64_t kFewCopies = 4;
  constexpr std::int64_t kMostConvs = 64;
  if (outputs <= kFewCopies || groups > kMostConvs) {
    Ints channels;
    for (std::int64_t i = 0; i < weights.size(0) * inputs; ++i) {
      channels.push_back(i / (inputs * outputs) * inputs + i % inputs);
    }
    return b.again(node, {b.gather(x, b.ints(channels), 1), weights, node.input(2)}, {{"group", weights.size(0)}});
  }
  Vals results;
  for (std::int64_t group = 0; group < groups; ++group) {
    const auto part = [&](Val whole, int axis, std::int64_t size) {
      return whole ? b.slice(whole, axis, group * size, (group + 1) * size) : whole;
    };
    const Vals parts = {part(x, 1, inputs), part(weights, 0, outputs), part(node.input(2), 0, outputs)};
    results.push_back(b.again(node, parts, {{"group", 1}})[0]);
  }
  return b.concat(results, 1);
}

/// x[N, C, H, W] as [N, C * phases, H, W / phases], where H may be absent. No step has more than four axes.
Val phases_as_channels(Builder& b, Val x, std::int64_t phases) {
  const Val rows = x.rank() == kImageRank ? b.dim(x, 2) : b.ints({});
  const Val columns = b.dim(x, -1) / phases;
  const Val frames = b.reshape(x, {b.dim(x, 0) * b.dim(x, 1), rows, columns, phases});
  const Val by_phase = b.transpose(frames, x.rank() == kImageRank ? Ints{0, 3, 1, 2} : Ints{0, 2, 1});
  return b.reshape(by_phase, {b.dim(x, 0), b.dim(x, 1) * phases, rows, columns});
}

Replacement conv_phases(Builder& b, const Match& node) {
  if (node.input(0).rank() > kImageRank || !is_explicit(node)) return {};
  const Window written = written_window(node);
  const std::int64_t phases = std::gcd(written.back().kernel, written.back().stride);
  constexpr std::int64_t kFewestPhases = 8;  // Below that, a backend's own strided kernel is better.
  if (phases < kFewestPhases || written.back().dilation != 1) return {};

  const Val padded = pad(b, node.input(0), written);
  const Val whole_frames = b.slice(padded, padded.rank() - 1, 0, b.dim(padded, -1) / phases * phases);
  Window window = unpadded(written);
  window.back().kernel /= phases;
  window.back().stride /= phases;
  const Vals inputs = {phases_as_channels(b, whole_frames, phases), phases_as_channels(b, node.input(1), phases),
                       node.input(2)};
  return b.again(node, inputs, attributes_of(window));
}

Replacement conv_matmul(Builder& b, const Match& node) {
  const Val weights = node.input(1);
  // Any backend's own kernel for an ordinary layer is better, whatever it takes to reach it.
  const bool fixed = weights.is_constant() || (weights.produced_by("DequantizeLinear") && !weights.facts().from_data);
  const bool ordinary =
      fixed && node.input(0).facts().from_data && weights.rank() <= kImageRank && weights.type() != DataType::Double;
  if (ordinary || !is_explicit(node)) return {};
  const Window window = written_window(node);
  const Val x = pad(b, node.input(0), window);
  const Val positions = flat_tap_positions(b, x, unpadded(window));
  const Val taps = b.gather(b.merge(x, kFirstSpatial, x.rank()), positions, kFirstSpatial);

  const std::int64_t groups = node.integer("group") == 1 ? 1 : groups_of(node);
  const Val by_group = b.ints(groups == 1 ? Ints{} : Ints{groups});
  const Val depth = b.count(weights, 1);
  const Val y = b.matmul(b.reshape(weights, {1, by_group, b.dim(weights, 0) / groups, depth}),
                         b.reshape(taps, {b.dim(x, 0), by_group, depth, b.dim(positions, 1)}));
  return add_bias(b, b.reshape(y, {b.dim(x, 0), b.dim(weights, 0), all_places(b, x, unpadded(window))}), node.input(2));
}

}  // namespace

extern const Rule kConvBias = {
    .name = "conv-bias",
    .ops = "Conv ConvTranspose",
    .fidelity = Fidelity::Rounding,
    .summary = "Adds the bias after the convolution.",
    .details = R"(
    Conv(x, w, bias[M])  ->  Conv(x, w) + bias[1, M, 1, 1]
)",
    .rewrite = conv_bias,
};

extern const Rule kConvBatch = {
    .name = "conv-batch",
    .ops = "Conv",
    .fidelity = Fidelity::Rounding,
    .summary = "Stacks a batch into one tall image, and convolves that.",
    .details = R"(
    Conv(x[N, C, H, W])  ->  Conv(stack[1, C, N * (H + padding), W]), cut into images again

The rows whose windows span two images are dropped, so that nothing leaks between them. The height must be static; the
batch may be dynamic.
)",
    .rewrite = conv_batch,
};

extern const Rule kConvGroups = {
    .name = "conv-groups",
    .ops = "Conv",
    .fidelity = Fidelity::Rounding,
    .summary = "Convolves each group on its own, or gives each output channel a group.",
    .details = R"(
    Conv<group = 2>(x, w)        ->  Concat(Conv(x0, w0), Conv(x1, w1))
    Conv<group = G>(x, w[M, ...])  ->  Conv<group = M>(Gather(x, each group M / G times), w)

The second form is for groups of up to 4 output channels, and for more than 64 groups.
)",
    .rewrite = conv_groups,
};

extern const Rule kConvPhases = {
    .name = "conv-phases",
    .ops = "Conv",
    .fidelity = Fidelity::Rounding,
    .summary = "Turns the samples within a long stride into channels, which shortens the kernel and the stride.",
    .details = R"(
    Conv<strides = [160]>(x[N, 1, L], w[M, 1, 400])  ->  Conv<strides = [2]>(x[N, 80, L / 80], w[M, 80, 5])

It is for the filter banks of audio models: along the last axis, the kernel and the stride must share a factor of 8 or more.
)",
    .rewrite = conv_phases,
};

extern const Rule kConvMatMul = {
    .name = "conv-matmul",
    .ops = "Conv",
    .fidelity = Fidelity::Rounding,
    .summary = "Gathers the windows into columns, and multiplies them by the weights.",
    .details = R"(
    Conv(x, w[M, C, K, K])  ->  MatMul(w[M, C*K*K], Gather(x, positions)[N, C*K*K, places])

It is for weights that are computed, for doubles, for 3 spatial axes or more, and for a constant image, of which all then
folds. The columns hold each input element once for each window that covers it.
)",
    .rewrite = conv_matmul,
};

}  // namespace onnxfit
