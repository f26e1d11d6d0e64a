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

Val crop(Builder& b, Val y, int axis, std::int64_t before, std::int64_t after) {
  return b.slice(y, axis, std::max<std::int64_t>(before, 0), after > 0 ? -after : Builder::kEnd);
}

Val with_explicit_pads(Builder& b, const Match& node, Window window) {
  Ints extra;
  for (Sweep& sweep : window) {
    extra.push_back(std::max<std::int64_t>(-sweep.after, 0));
    if (extra.back() >= sweep.stride) return {};
    sweep.after += extra.back();
  }
  Attributes attributes = attributes_of(window);
  attributes.emplace_back("group", node.integer("group"));
  if (std::ranges::max(extra) > 0) attributes.emplace_back("output_padding", extra);
  return b.op("ConvTranspose", node.inputs(), attributes);
}

Val cropped_afterwards(Builder& b, const Match& node, const Window& window) {
  Attributes attributes = attributes_of(unpadded(window));
  attributes.emplace_back("group", node.integer("group"));
  Window zeros;
  for (const Sweep& sweep : window) zeros.push_back({.after = std::max<std::int64_t>(-sweep.after, 0)});
  Val y = pad(b, b.op("ConvTranspose", {node.input(0), node.input(1)}, attributes), zeros);
  for (int i = 0; i < std::ssize(window); ++i) y = crop(b, y, kFirstSpatial + i, window[i].before, window[i].after);
  return add_bias(b, y, node.input(2));
}

Replacement conv_transpose_pads(Builder& b, const Match& node) {
  const Window window = crops_of(node);
  if (!is_padded(window) && is_explicit(node) && !node.has("output_shape")) return {};
  const Val direct = b.choose(2) == 0 ? with_explicit_pads(b, node, window) : Val();
  return direct ? direct : cropped_afterwards(b, node, window);
}

/// Puts `stride - 1` zeros after each element along the axis.
Val spread(Builder& b, Val x, int axis, std::int64_t stride) {
  if (stride == 1) return x;
  Window gaps(x.rank() - axis);
  gaps[0].after = stride - 1;
  return b.merge(pad(b, b.unsqueeze(x, {axis + 1}), gaps), axis, axis + 2);
}

/// [C, M / groups, kernel...] as [M, C / groups, kernel...], with the kernel mirrored along every axis.
Val mirrored(Builder& b, Val weights, std::int64_t groups) {
  if (groups < 1) decline("it has no groups");
  const Val inputs = b.dim(weights, 0) / groups;
  const Val taps = b.count(weights, kFirstSpatial);
  const Val swapped = b.transpose(b.reshape(weights, {groups, inputs, b.dim(weights, 1), taps}), {0, 2, 1, 3});
  return b.reshape(b.gather(swapped, taps - 1 - b.iota(taps), 3),
                   {b.dim(weights, 1) * groups, inputs, b.dims(weights, kFirstSpatial)});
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
  Attributes attributes = attributes_of(window);
  attributes.emplace_back("group", node.integer("group"));
  Val y = b.op("Conv", {x, mirrored(b, node.input(1), node.integer("group")), node.input(2)}, attributes);
  for (int i = 0; i < std::ssize(excess); ++i) y = crop(b, y, kFirstSpatial + i, excess[i].before, excess[i].after);
  return y;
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
