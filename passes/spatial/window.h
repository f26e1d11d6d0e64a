// The sliding window of a convolution or a pool, with every shorthand resolved.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// The batch and the channels come before the spatial axes.
inline constexpr int kFirstSpatial = 2;

/// How a window moves along one spatial axis.
struct Sweep {
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;  ///< Padding.
  std::int64_t after = 0;
  std::int64_t overhang = 0;  ///< The part of `after` that stands for ceil_mode.

  std::int64_t extent() const { return (kernel - 1) * dilation + 1; }
  bool is_padded() const { return before != 0 || after != 0; }
};

using Window = std::vector<Sweep>;

/// An attribute with `count` entries, all of which are `least` if it is absent.
Ints per_axis(const Match& node, std::string_view attribute, std::size_t count, std::int64_t least);

/// The window as the attributes have it, whatever auto_pad and ceil_mode say.
Window written_window(const Match& node);
/// Whether that is the whole truth. The other rules leave any other node to window-explicit, which keeps the search
/// small.
bool is_explicit(const Match& node);

bool is_padded(const Window& window);
Window unpadded(Window window);
Attributes attributes_of(const Window& window);

/// The node's op, with its weights and its other attributes, on this input and with this window.
Vals slide(Builder& b, const Match& node, Val x, const Window& window);
/// `x` with the window's padding, of zeros unless `fill` is given.
Val pad(Builder& b, Val x, const Window& window, Val fill = {});
/// Adds one value to each channel, if there is a bias.
Val add_bias(Builder& b, Val y, Val bias);

/// The number of places that the window takes along an axis of this size.
Val places(Val size, const Sweep& sweep);
/// Where each tap lies at each place, as [taps, places]. Those in the padding lie outside [0, size).
Val tap_positions(Builder& b, Val size, const Sweep& sweep);
/// The same over all spatial axes of `x`, as positions in a flattened image. Taps in the padding move to its edge.
Val flat_tap_positions(Builder& b, Val x, const Window& window, bool column_major = false);
/// The sizes of the spatial axes that the window makes of those of `x`.
Val all_places(Builder& b, Val x, const Window& window);

}  // namespace onnxfit
