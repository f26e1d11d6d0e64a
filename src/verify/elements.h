// Draws the elements of one tensor.
#pragma once

#include <vector>

#include "verify/demand.h"
#include "verify/random.h"

namespace onnxfit::verify {

enum class Style {
  Plain,     ///< Numbers of both signs, indices all over their tables, masks with both values.
  Edges,     ///< Wider, with zeros, ties, the constants that the model compares with, and the ends of tables.
  AllFalse,  ///< Plain, but for the masks.
  AllTrue,
  Small,  ///< Ones and twos, for a model that will not run on the above.
  Zeros,
};

std::vector<double> make_elements(const Demand& demand, const Ints& dims, Style style, Random& random);

}  // namespace onnxfit::verify
