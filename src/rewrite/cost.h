#pragma once

#include <compare>
#include <cstddef>

#include "rewrite/patch.h"

namespace onnxfit {

/// Ranks the patches for one node. The earlier members count first, and less is better.
struct Cost {
  std::size_t assumptions = 0;
  bool approximates = false;
  double work = 0;  ///< Elements computed or stored, with a nominal size for each symbol.
  std::size_t nodes = 0;

  auto operator<=>(const Cost&) const = default;
};

Cost cost_of(const Patch& patch);

/// What one node adds to `Cost::work`.
double nominal_work(const Node& node);

/// How the largest tensor that a patch computes compares with those of the node that it replaces.
struct Growth {
  double factor = 1;
  double elements = 0;  ///< Of that tensor, with 1 for each symbol.
};

Growth growth_of(const Patch& patch, const Node& replaced);

}  // namespace onnxfit
