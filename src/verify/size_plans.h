// The sizes from which SizeSolver starts.
#pragma once

#include <span>

#include "verify/sizes.h"

namespace onnxfit::verify {

/// The solver does not know the needs of every op. A plan meets some of them blindly.
struct SizePlan {
  enum class Tie { None, SameAxis, All };

  Tie tie = Tie::None;
  std::int64_t block = 0;     ///< If set, sizes are multiples of it, except perhaps the batch's.
  bool single_batch = false;  ///< Every first axis has size 1.
};

/// From the plan that tells the most to those that nearly any model runs on.
std::span<const SizePlan> size_plans();

/// Under one plan, the first two differ in every dynamic size.
enum class SizeVariant { First, Second, Ones };

/// A size for each axis. Those of the later plans shrink until the inputs are small.
Ints planned_sizes(const std::vector<Axis>& axes, const SizePlan& plan, SizeVariant variant);

/// What people use: a batch of 1, images of 224 pixels in 3 channels, and 128 of anything else.
Ints usual_sizes(const std::vector<Axis>& axes);

/// Variations of `sizes` in which axes of one name differ, except for the names in `tied`.
std::vector<SizeWish> unequal_sizes(const std::vector<Axis>& axes, const Ints& sizes,
                                    const std::set<std::string>& tied);

/// Variations in which inputs that are lists of something are empty, as with no boxes or no past keys, and others not.
std::vector<SizeWish> empty_sizes(const Ports& ports, const std::vector<Axis>& axes, const Ints& sizes);

}  // namespace onnxfit::verify
