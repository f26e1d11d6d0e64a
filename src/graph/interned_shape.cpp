#include "graph/interned_shape.h"

#include <array>

namespace onnxfit {

InternedShape::InternedShape(Shape sizes) {
  // A new shape takes the place of the one with the same hash, so a process that sees many models holds few.
  constexpr int kHashBits = 12;
  constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  thread_local std::array<std::shared_ptr<const Shape>, 1 << kHashBits> recent;
  std::uint64_t hash = sizes.size();
  for (const Dim& size : sizes) hash = (hash ^ (hash >> 32) ^ size.hash()) * kGoldenRatio + 1;
  std::shared_ptr<const Shape>& slot = recent[hash >> (64 - kHashBits)];
  if (!slot || *slot != sizes) slot = std::make_shared<const Shape>(std::move(sizes));
  sizes_ = slot;
}

}  // namespace onnxfit
