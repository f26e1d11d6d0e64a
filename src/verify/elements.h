// Draws the elements of one tensor.
#pragma once

#include <vector>

#include "verify/demand.h"
#include "verify/random.h"

namespace onnxfit::verify {

enum class Style {
  Plain,  ///< Numbers of both signs, indices all over their tables, masks with both values.
  Edges,  ///< Wider, with zeros, ties, the constants that the model compares with, and the ends of tables.
  Low,    ///< Masks are all false, and what decides a selection lies below all that it is compared with.
  High,   ///< The opposite.
  Level,  ///< What decides a selection equals a constant that it is compared with.
  Large,  ///< Integers are so large that products of them wrap.
  Small,  ///< Ones and twos, for a model that will not run on the above.
  Zeros,
};

std::vector<double> make_elements(const Demand& demand, const Ints& dims, Style style, Random& random);

/// Elements around `number`, or `exact`ly that, as far as the demand allows.
std::vector<double> make_elements_near(const Demand& demand, std::int64_t count, double number, bool exact,
                                       Random& random);

}  // namespace onnxfit::verify
