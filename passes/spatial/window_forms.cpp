// Other ways to write the same window, for convolutions and pools alike.
#include <algorithm>
#include <limits>

#include "passes/spatial/window.h"

namespace onnxfit {
namespace {

/// The pads of SAME_UPPER or SAME_LOWER. They depend on the size only through its remainder, and often not at all.
void pad_to_same(Sweep& sweep, Val x, int axis, bool upper) {
  const auto total = [&](std::int64_t rest) { return std::max<std::int64_t>(sweep.extent() - 1 - rest, 0); };
  const auto before = [&](std::int64_t rest) { return (total(rest) + (upper ? 0 : 1)) / 2; };
  const bool any_size = !x.dim(axis).is_static() && before(0) == before(sweep.stride - 1);
  const std::int64_t rest = any_size ? 0 : (x.size(axis) + sweep.stride - 1) % sweep.stride;
  sweep.before = before(rest);
  sweep.after = total(rest) - sweep.before;
}

/// Rounding up is rounding down after `stride - 1` more padding, but no window may start in the padding.
void pad_to_round_up(Sweep& sweep, const Dim& size) {
  std::int64_t after = std::min(sweep.after + sweep.stride - 1, sweep.extent() - 1);
  if (size.is_static()) {
    const std::int64_t unused = (*size.value() + sweep.before + after - sweep.extent()) % sweep.stride;
    after = std::clamp(after - unused, std::min(sweep.after, after), after);
  }
  sweep.overhang = std::max<std::int64_t>(after - sweep.after, 0);
  sweep.after = after;
}

Window resolved_window(const Match& node) {
  const Val x = node.input(0);
  const std::string auto_pad = node.text("auto_pad", "NOTSET");
  Window window = written_window(node);
  for (int i = 0; i < std::ssize(window); ++i) {
    if (auto_pad.starts_with("SAME")) {
      pad_to_same(window[i], x, kFirstSpatial + i, auto_pad == "SAME_UPPER");
    } else if (node.integer("ceil_mode", 0) != 0) {
      pad_to_round_up(window[i], x.dim(kFirstSpatial + i));
    }
  }
  return window;
}

/// The padding counts and the overhang does not, so the one becomes part of the input.
Val average_without_overhang(Builder& b, Val x, const Window& window) {
  Window counted = window;
  Window uncounted = unpadded(window);
  for (std::size_t i = 0; i < window.size(); ++i) {
    counted[i].after -= window[i].overhang;
    uncounted[i].after = window[i].overhang;
  }
  return b.op("AveragePool", {pad(b, x, counted)}, attributes_of(uncounted));
}

Replacement window_explicit(Builder& b, const Match& node) {
  const bool idle_indices = !node.wants(1) && (node.output_count() > 1 || node.integer("storage_order", 0) != 0);
  if (is_explicit(node) && !idle_indices) return {};
  const Window window = resolved_window(node);
  const bool overhangs = std::ranges::any_of(window, [](const Sweep& sweep) { return sweep.overhang > 0; });
  if (overhangs && node.integer("count_include_pad", 0) != 0) return average_without_overhang(b, node.input(0), window);
  return slide(b, node, node.input(0), window);
}

/// An average over whole windows, made one over only their taps inside `x`.
Val leave_out_padding(Builder& b, Val average, Val x, const Window& window) {
  for (int i = 0; i < std::ssize(window); ++i) {
    if (!window[i].is_padded()) continue;
    const Val size = b.dim(x, kFirstSpatial + i);
    const Val positions = tap_positions(b, size, window[i]);
    const Val inside =
        b.reduce("ReduceSum", b.cast((positions > -1) & (positions < size), DataType::Float), {0}, false);
    average = average / b.place(b.cast(inside / window[i].kernel, x.type()), kFirstSpatial + i, x.rank());
  }
  return average;
}

Replacement window_pad(Builder& b, const Match& node) {
  if (!is_explicit(node) || node.wants(1)) return {};
  const Val x = node.input(0);
  const Window window = written_window(node);
  if (!is_padded(window)) return {};
  const double least = is_float(x.type()) ? -std::numeric_limits<double>::infinity() : finite_range(x.type()).min;
  const Val fill = node.op() == "MaxPool" ? b.scalar(least, x.type()) : Val();
  const Val y = slide(b, node, pad(b, x, window, fill), unpadded(window))[0];
  const bool uncounted = node.op() == "AveragePool" && node.integer("count_include_pad") == 0;
  return uncounted ? leave_out_padding(b, y, x, window) : y;
}

Replacement window_2d(Builder& b, const Match& node) {
  if (node.input(0).rank() != kFirstSpatial + 1) return {};
  Attributes changes;
  for (const std::string name : {"kernel_shape", "strides", "dilations", "output_shape", "output_padding"}) {
    if (node.has(name))
      changes.emplace_back(name, Ints{name == "output_padding" ? 0 : 1, per_axis(node, name, 1, 0)[0]});
  }
  if (node.has("pads")) {
    const Ints pads = per_axis(node, "pads", 2, 0);
    changes.emplace_back("pads", Ints{0, pads[0], 0, pads[1]});
  }
  Vals inputs = node.inputs();
  for (std::size_t i = 0; i < std::min<std::size_t>(inputs.size(), 2); ++i) {
    inputs[i] = b.unsqueeze(inputs[i], {kFirstSpatial});
  }
  Vals outputs = b.again(node, inputs, changes);
  for (Val& output : outputs) {
    if (output) output = b.squeeze(output, {kFirstSpatial});
  }
  return outputs;
}

}  // namespace

extern const Rule kWindowExplicit = {
    .name = "window-explicit",
    .ops = "AveragePool Conv LpPool MaxPool",
    .fidelity = Fidelity::Rounding,
    .any_form = true,
    .summary = "Writes auto_pad and ceil_mode as explicit pads.",
    .details = R"(
    MaxPool<kernel_shape = [3], strides = [2], ceil_mode = 1>(x)  ->  MaxPool<..., pads = [0, 1]>(x)

`ceil_mode` works for any size, and as in PyTorch no window starts in the padding. `SAME` with a stride mostly needs
static sizes. An average with `count_include_pad` counts its pads, but not what `ceil_mode` adds, as in PyTorch.
MaxPool's indices are dropped if nothing reads them.
)",
    .rewrite = window_explicit,
};

extern const Rule kWindowPad = {
    .name = "window-pad",
    .ops = "AveragePool Conv MaxPool",
    .fidelity = Fidelity::Rounding,
    .summary = "Moves a window's padding into a Pad before it.",
    .details = R"(
    MaxPool<pads = p>(x)  ->  MaxPool(Pad(x, p, -inf))

The others are padded with zeros. An average that does not count its padding is then divided by the share of each window
that lies inside the input.
)",
    .rewrite = window_pad,
};

extern const Rule kWindow2d = {
    .name = "window-2d",
    .ops = "AveragePool Conv ConvTranspose LpPool MaxPool",
    .fidelity = Fidelity::Rounding,
    .summary = "Runs a 1-D convolution or pool as a 2-D one of height 1.",
    .details = R"(
    Conv(x[N, C, L], w[M, C, K])  ->  Squeeze(Conv(x[N, C, 1, L], w[M, C, 1, K]))
)",
    .rewrite = window_2d,
};

}  // namespace onnxfit
