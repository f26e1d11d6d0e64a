#include "passes/resampling/taps.h"

#include <algorithm>

#include "passes/spatial/window.h"

namespace onnxfit {
namespace {

/// Keys' kernel, for a distance of at most 2.
Val cubic_weight(Builder& b, Val distance, double a) {
  const Val near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  const Val far = ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a;
  return b.where(distance < 1, near, far);
}

}  // namespace

Taps taps_around(Builder& b, Val coordinates, const Filter& filter, Val narrowing) {
  const DataType type = coordinates.type();
  const int radius = filter.cubic ? 2 : 1;
  const Val reach = narrowing ? b.op("Ceil", {radius / narrowing}) : b.scalar(radius, type);
  const Val offsets = b.place(b.iota(reach * 2, type) - (reach - 1), 0, coordinates.rank() + 1);
  coordinates = b.unsqueeze(coordinates, {0});
  const Val first = b.floor(coordinates);
  Val distance = b.abs(coordinates - first - offsets);
  if (narrowing) distance = b.min(distance * narrowing, radius);
  return {first + offsets, filter.cubic ? cubic_weight(b, distance, filter.a) : 1 - distance};
}

Val clamp(Builder& b, Val x, const Operand& low, const Operand& high) { return b.where(x > low, b.min(x, high), low); }

Val nearest_inside(Builder& b, Val pixels, Val size) {
  const Range range = {0, std::max(size.range().max - 1, 0.0)};
  constexpr double kLastExactHalf = 2048;
  if (!pixels.is_constant() && range.max > kLastExactHalf) {
    b.unsafe_in_fp16("pixel coordinates are computed in floats, and float16 holds them only up to 2048");
  }
  const Val inside = b.promise(clamp(b, pixels, 0, b.cast(size - 1, pixels.type())), range);
  return b.promise(b.cast(inside, DataType::Int64), range);
}

Val sample(Builder& b, Val x, Val images, const std::vector<Taps>& taps, Outside outside) {
  const int count = static_cast<int>(taps.size());
  // A weight of 0 would let an infinity at the edge through, so the zeros are real: a frame around each image.
  if (outside == Outside::Zeros) x = pad(b, x, Window(count, {.before = 1, .after = 1}));

  Val positions = images;
  Val weights;
  for (int i = 0; i < count; ++i) {
    Ints other_taps = axes_from(0, taps[i].weights ? count : 0);
    std::erase(other_taps, i);
    const Val size = b.dim(x, kFirstSpatial + i);
    const Val pixels = outside == Outside::Zeros ? taps[i].pixels + 1 : taps[i].pixels;
    positions = positions * size + b.unsqueeze(nearest_inside(b, pixels, size), other_taps);
    if (!taps[i].weights) continue;
    const Val own = b.unsqueeze(b.cast(taps[i].weights, x.type()), other_taps);
    weights = weights ? weights * own : own;
  }
  const Val by_channel = b.merge(b.move_axis(x, 1, 0), 1, x.rank());
  const Val values = b.gather(by_channel, b.promise(positions, {0, b.dim(by_channel, 1).range().max}), 1);
  return weights ? b.reduce("ReduceSum", values * weights, axes_from(1, 1 + count), false) : values;
}

}  // namespace onnxfit
