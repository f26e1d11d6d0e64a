// Changes to a model's inputs that may turn a condition around.
#pragma once

#include <optional>
#include <vector>

#include "verify/sizes.h"

namespace onnxfit::verify {

struct Nudge {
  double number = 0;
  std::optional<std::size_t> axis;  ///< It gets `number` as its size;
  std::vector<std::size_t> ports;   ///< or the elements of these come to lie around `number`,
  bool exact = false;               ///< or on it.
};

/// The ports whose elements a condition is computed from: the nearest few.
std::vector<std::size_t> ports_deciding(const Value& condition, const Ports& ports);

/// Follows the condition back to the ports, and tries on those the constants that it meets, the likeliest first.
std::vector<Nudge> nudges_for(const Value& condition, const Ports& ports, const std::vector<Axis>& axes);

}  // namespace onnxfit::verify
