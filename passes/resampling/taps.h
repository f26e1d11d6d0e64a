// Reading an image between its pixels, which Resize, GridSample and their relatives share.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// The pixels that make up each sample along one axis. Both have the shape of the coordinates, after an axis of taps.
struct Taps {
  Val pixels;  ///< Whole numbers as floats, which may lie outside the image.
  Val weights;
};

/// An interpolation kernel.
struct Filter {
  bool cubic = false;
  double a = -0.75;  ///< The cubic's coefficient.
};

/// The 2 or 4 taps around each coordinate. A `narrowing` below 1 stretches the filter by its inverse, over more taps.
Taps taps_around(Builder& b, Val coordinates, const Filter& filter, Val narrowing = {});

/// `x` within [low, high]. NaN becomes `low`, so that no coordinate can lead to an index out of range.
Val clamp(Builder& b, Val x, const Operand& low, const Operand& high);

/// Pixels as indices into an axis of this size. Those outside move to its edge.
Val nearest_inside(Builder& b, Val pixels, Val size);

/// What lies outside an image.
enum class Outside { Edge, Zeros };

/// Samples `x[N, C, spatial...]` at points of any shape, giving [C, points...]. `images` says which of the N each point
/// is in, and there are taps for each spatial axis; all broadcast. Taps without weights are one pixel, with no axis of
/// taps.
Val sample(Builder& b, Val x, Val images, const std::vector<Taps>& taps, Outside outside);

}  // namespace onnxfit
