// ConvTranspose. Here a window's pads say how much is cut off the full result, and a negative one adds zeros.
#include <algorithm>

#include "passes/spatial/window.h"

namespace onnxfit {
namespace {

/// With auto_pad, output_shape and output_padding all resolved into the pads.
Window crops_of(const Match& node) {
  Window window = written_window(node);
  const std::string auto_pad = node.text("auto_pad");
  const Ints extra = per_axis(node, "output_padding", window.size(), 0);
  const Ints wanted = per_axis(node, "output_shape", window.size(), 0);
  for (int i = 0; i < std::ssize(window); ++i) {
    Sweep& sweep = window[i];
    if (node.has("output_shape") || auto_pad.starts_with("SAME")) {
      std::int64_t total = sweep.extent() + extra[i] - sweep.stride;
      if (node.has("output_shape")) {
        total += node.input(0).size(kFirstSpatial + i) * sweep.stride - wanted[i];
      } else if (total < 0) {
        decline("runtimes disagree on SAME padding with a stride longer than the kernel");
      }
      sweep.before = std::max<std::int64_t>(total + (auto_pad == "SAME_UPPER" ? 0 : 1), 0) / 2;
      sweep.after = total - sweep.before;
    }
    sweep.after -= extra[i];
  }
  return window;
}

/// Cuts off the positive pads.
Val crop(Builder& b, Val y, const Window& window) {
  for (int axis = kFirstSpatial; const Sweep& sweep : window) {
    y = b.slice(y, axis++, std::max<std::int64_t>(sweep.before, 0), sweep.after > 0 ? -sweep.after : Builder::kEnd);
  }
  return y;
}

Attributes with_groups(const Match& node, const Window& window) {
  Attributes attributes = attributes_of(window);
  attributes.emplace_back("group", node.integer("group"));
  return attributes;
}

Val with_explicit_pads(Builder& b, const Match& node, Window window) {
  Ints extra;
  for (Sweep& sweep : window) {
    extra.push_back(std::max<std::int64_t>(-sweep.after, 0));
    if (extra.back() >= sweep.stride) return {};
    sweep.after += extra.back();
  }
  Attributes attributes = with_groups(node, window);
  if (std::ranges::max(extra) > 0) attributes.emplace_back("output_padding", extra);
  return b.op("ConvTranspose", node.inputs(), attributes);
}

/// The node's result, from the full one without a bias.
Val finish(Builder& b, const Match& node, Val full, const Window& window) {
  Window zeros;
  for (const Sweep& sweep : window) zeros.push_back({.after = std::max<std::int64_t>(-sweep.after, 0)});
  return add_bias(b, crop(b, pad(b, full, zeros), window), node.input(2));
}

Replacement conv_transpose_pads(Builder& b, const Match& node) {
  const Window window = crops_of(node);
  if (!is_padded(window) && is_explicit(node) && !node.has("output_shape")) return {};
  if (b.choose(2) == 0) {
    const Val direct = with_explicit_pads(b, node, window);
    return direct ? direct : Replacement();
  }
  const Val full = b.op("ConvTranspose", {node.input(0), node.input(1)}, with_groups(node, unpadded(window)));
  return finish(b, node, full, window);
}

/// Puts `stride - 1` zeros after each element along the axis.
Val spread(Builder& b, Val x, int axis, std::int64_t stride) {
  if (stride == 1) return x;
  Window gaps(x.rank() - axis);
  gaps[0].after = stride - 1;
  return b.merge(pad(b, b.unsqueeze(x, {axis + 1}), gaps), axis, axis + 2);
}

/// The weights [C, M / groups, ...] as those of a Conv, [M * phases, C / groups, ...]. `picks[phases, taps]` says which
/// element of the flattened kernel each tap of the new window takes.
Val conv_weights(Builder& b, const Match& node, Val picks, const Window& window) {
  const Val weights = node.input(1);
  const std::int64_t groups = node.integer("group");
  if (groups < 1) decline("it has no groups");
  const Val inputs = b.dim(weights, 0) / groups;
  const Val grouped = b.reshape(weights, {groups, inputs, b.dim(weights, 1), b.count(weights, kFirstSpatial)});
  Sizes sizes = {b.dim(weights, 1) * groups * b.dim(picks, 0), inputs};
  for (const Sweep& sweep : window) sizes.emplace_back(sweep.kernel);
  return b.reshape(b.move_axis(b.gather(grouped, picks, 3), 1, 3), sizes);
}

Replacement conv_transpose(Builder& b, const Match& node) {
  Val x = node.input(0);
  Window window;
  Window excess;
  for (int axis = kFirstSpatial; const Sweep& sweep : crops_of(node)) {
    x = spread(b, x, axis++, sweep.stride);
    const std::int64_t before = sweep.extent() - 1 - sweep.before;
    const std::int64_t after = sweep.extent() - sweep.stride - sweep.after;
    window.push_back({.kernel = sweep.kernel,
                      .dilation = sweep.dilation,
                      .before = std::max<std::int64_t>(before, 0),
                      .after = std::max<std::int64_t>(after, 0)});
    excess.push_back({.before = -before, .after = -after});
  }
  const Val taps = b.count(node.input(1), kFirstSpatial);
  const Val mirrored = conv_weights(b, node, b.unsqueeze(taps - 1 - b.iota(taps), {0}), window);
  return crop(b, b.op("Conv", {x, mirrored, node.input(2)}, with_groups(node, window)), excess);
}

/// Each phase of the stride meets every stride-th element of the kernel, from the last to the first.
Val phase_picks(Builder& b, const Window& window) {
  Val picks = b.constant(Tensor::of_ints(DataType::Int64, {1, 1}, {0}));
  for (const Sweep& sweep : window) {
    const Val taps = sweep.kernel - sweep.stride - b.iota(sweep.kernel / sweep.stride) * sweep.stride;
    const Val own = b.place(b.iota(sweep.stride), 1, 4) + taps;
    picks = b.merge(b.merge(b.unsqueeze(picks, {1, 3}) * sweep.kernel + own, 2, 4), 0, 2);
  }
  return picks;
}

/// [N, M * phases, places...] as [N, M, places * strides...].
Val interleave(Builder& b, Val y, const Window& window, Val phases) {
  const int count = static_cast<int>(window.size());
  Sizes apart = {b.dim(y, 0), b.dim(y, 1) / phases};
  Sizes together = apart;
  Ints order = {0, 1};
  for (int axis = kFirstSpatial; const Sweep& sweep : window) {
    apart.emplace_back(sweep.stride);
    together.emplace_back(b.dim(y, axis) * sweep.stride);
    order.insert(order.end(), {axis + count, axis});
    ++axis;
  }
  apart.emplace_back(b.dims(y, kFirstSpatial));
  return b.reshape(b.transpose(b.reshape(y, apart), order), together);
}

Replacement conv_transpose_phases(Builder& b, const Match& node) {
  const Window window = crops_of(node);
  Window narrow;
  for (const Sweep& sweep : window) {
    if (sweep.dilation != 1 || sweep.kernel % sweep.stride != 0) return {};
    const std::int64_t kernel = sweep.kernel / sweep.stride;
    narrow.push_back({.kernel = kernel, .before = kernel - 1, .after = kernel - 1});
  }
  const Val picks = phase_picks(b, window);
  if (picks.dim(0) == 1) return {};
  const Val y = b.op("Conv", {node.input(0), conv_weights(b, node, picks, narrow)}, with_groups(node, narrow));
  return finish(b, node, interleave(b, y, window, b.dim(picks, 0)), window);
}

}  // namespace

extern const Rule kConvTransposePads = {
    .name = "conv-transpose-pads",
    .ops = "ConvTranspose",
    .fidelity = Fidelity::Rounding,
    .summary = "Writes auto_pad and output_shape as explicit pads, or crops the result with Slice.",
    .details = R"(
    ConvTranspose<output_shape = s>(x, w)  ->  ConvTranspose<pads = p, output_padding = q>(x, w)
    ConvTranspose<pads = [1, 2]>(x, w)     ->  ConvTranspose(x, w)[:, :, 1:-2]

`output_shape` needs static spatial sizes.
)",
    .rewrite = conv_transpose_pads,
};

extern const Rule kConvTransposePhases = {
    .name = "conv-transpose-phases",
    .ops = "ConvTranspose",
    .fidelity = Fidelity::Rounding,
    .summary = "Computes each phase of the stride as channels of one Conv, and interleaves them.",
    .details = R"(
    ConvTranspose<strides = [2, 2]>(x, w[C, M, 4, 4])  ->  channels to pixels(Conv(x, w[M * 4, C, 2, 2]))

The strides must divide the kernel, as they do in most decoders. It multiplies no zeros between the pixels.
)",
    .rewrite = conv_transpose_phases,
};

extern const Rule kConvTranspose = {
    .name = "conv-transpose",
    .ops = "ConvTranspose",
    .fidelity = Fidelity::Rounding,
    .summary = "Puts zeros between the pixels, and convolves with the mirrored kernel.",
    .details = R"(
    ConvTranspose<strides = [2]>(x, w)  ->  Conv([x0, 0, x1, 0, ...], mirrored w)

It multiplies the zeros too, so the work grows by the product of the strides.
)",
    .rewrite = conv_transpose,
};

}  // namespace onnxfit
