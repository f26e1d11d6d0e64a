#include "passes/spatial/window.h"

#include <algorithm>

namespace onnxfit {
namespace {

Ints each(const Window& window, std::int64_t Sweep::* member) {
  Ints values;
  for (const Sweep& sweep : window) values.push_back(sweep.*member);
  return values;
}

Ints joined(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Ints per_axis(const Match& node, std::string_view attribute, std::size_t count, std::int64_t least) {
  Ints values = node.ints(attribute, Ints{});
  if (values.empty()) values.assign(count, least);
  const auto in_range = [&](std::int64_t value) { return value >= least && value <= Builder::kEnd; };
  if (values.size() != count || !std::ranges::all_of(values, in_range)) {
    decline(cat("its attribute '", attribute, "' is malformed"));
  }
  return values;
}

Window written_window(const Match& node) {
  const auto count = static_cast<std::size_t>(std::max(node.input(0).rank() - kFirstSpatial, 0));
  if (count == 0) decline("its input has no spatial axis");
  const Ints kernel = per_axis(node, "kernel_shape", count, 1);
  const Ints strides = per_axis(node, "strides", count, 1);
  const Ints dilations = per_axis(node, "dilations", count, 1);
  const Ints pads = per_axis(node, "pads", 2 * count, 0);
  const bool padded = node.text("auto_pad", "NOTSET") == "NOTSET";
  Window window;
  for (int i = 0; i < static_cast<int>(count); ++i) {
    window.push_back({.kernel = node.has("kernel_shape") ? kernel[i] : node.input(1).size(kFirstSpatial + i),
                      .stride = strides[i],
                      .dilation = dilations[i],
                      .before = padded ? pads[i] : 0,
                      .after = padded ? pads[count + i] : 0});
  }
  return window;
}

bool is_explicit(const Match& node) {
  return node.text("auto_pad", "NOTSET") == "NOTSET" && node.integer("ceil_mode", 0) == 0;
}

bool is_padded(const Window& window) { return std::ranges::any_of(window, &Sweep::is_padded); }

Window unpadded(Window window) {
  for (Sweep& sweep : window) sweep.before = sweep.after = sweep.overhang = 0;
  return window;
}

Attributes attributes_of(const Window& window) {
  Attributes attributes = {{"kernel_shape", each(window, &Sweep::kernel)},
                           {"strides", each(window, &Sweep::stride)},
                           {"pads", joined(each(window, &Sweep::before), each(window, &Sweep::after))}};
  const Ints dilations = each(window, &Sweep::dilation);
  if (std::ranges::max(dilations) > 1) attributes.emplace_back("dilations", dilations);
  return attributes;
}

Vals slide(Builder& b, const Match& node, Val x, const Window& window) {
  Attributes attributes = attributes_of(window);
  for (const char* name : {"group", "count_include_pad", "p"}) {
    if (node.has(name)) attributes.push_back(*node.node().attribute(name));
  }
  if (node.wants(1)) attributes.emplace_back("storage_order", node.integer("storage_order"));
  return b.ops(node.op(), {x, node.input(1), node.input(2)}, attributes, node.wants(1) ? 2 : 1);
}

Val pad(Builder& b, Val x, const Window& window, Val fill) {
  if (!is_padded(window)) return x;
  const Ints none(x.rank() - window.size(), 0);
  const Ints pads = joined(joined(none, each(window, &Sweep::before)), joined(none, each(window, &Sweep::after)));
  return b.op("Pad", {x, b.ints(pads), fill});
}

Val add_bias(Builder& b, Val y, Val bias) { return bias ? y + b.place(bias, 1, y.rank()) : y; }

Val places(Val size, const Sweep& sweep) {
  return (size + (sweep.before + sweep.after + sweep.stride - sweep.extent())) / sweep.stride;
}

Val tap_positions(Builder& b, Val size, const Sweep& sweep) {
  const Val taps = b.iota(sweep.kernel) * sweep.dilation - sweep.before;
  return b.unsqueeze(taps, {1}) + b.unsqueeze(b.iota(places(size, sweep)) * sweep.stride, {0});
}

Val flat_tap_positions(Builder& b, Val x, const Window& window, bool column_major) {
  const int count = static_cast<int>(window.size());
  Val flat;
  for (int i = 0; i < count; ++i) {
    const int axis = kFirstSpatial + i;
    const Val size = b.dim(x, axis);
    Val positions = tap_positions(b, size, window[i]);
    if (window[i].is_padded()) positions = b.min(b.max(positions, 0), size - 1);
    positions = positions * (column_major ? b.count(x, kFirstSpatial, axis) : b.count(x, axis + 1));
    // The axes of all taps come first, and then those of all places.
    Ints others = axes_from(0, std::int64_t{2} * count);
    std::erase_if(others, [&](std::int64_t other) { return other % count == i; });
    positions = b.unsqueeze(positions, others);
    flat = flat ? flat + positions : positions;
  }
  flat = b.reshape(flat, {b.count(flat, 0, count), b.count(flat, count)});
  return b.promise(flat, {0, b.count(x, kFirstSpatial).range().max});
}

Val all_places(Builder& b, Val x, const Window& window) {
  Sizes sizes;
  for (int i = 0; i < std::ssize(window); ++i) sizes.emplace_back(places(b.dim(x, kFirstSpatial + i), window[i]));
  return b.list(sizes);
}

}  // namespace onnxfit
