#pragma once

#include <optional>

#include "ops/registry.h"

namespace onnxfit::inference {

/// Throws CannotRun if there are too many to follow.
Shape elements_of(const Operands& in, std::size_t index);
/// The same, broadcast to `dims`.
Shape elements_as(const Operands& in, std::size_t index, const Ints& dims);

// A truth is 0, 1 or a symbol.
Dim unknown_truth();
Dim negation(const Dim& truth);
Dim is_less(const Dim& a, const Dim& b);
Dim is_equal(const Dim& a, const Dim& b);
Dim is_nonzero(const Dim& a);
/// Of numbers of either sign.
Dim minimum(const Dim& a, const Dim& b);
Dim maximum(const Dim& a, const Dim& b);

Shape follow_pairs(const Operands& in, const Wanted& wanted, Dim (*function)(const Dim&, const Dim&));

// For `OpDefinition::follow`.
template <Dim (*Function)(const Dim&, const Dim&)>
Shape pairwise(const Operands& in, const Wanted& wanted) {
  return follow_pairs(in, wanted, Function);
}
template <Dim (*Function)(const Dim&)>
Shape each(const Operands& in, const Wanted&) {
  Shape result = elements_of(in, 0);
  for (Dim& element : result) element = Function(element);
  return result;
}

/// The symbolic elements of a small integer or bool output, where arithmetic on sizes gives them. `range`
/// is the output's.
std::optional<Shape> follow_elements(const Operands& in, const OpDefinition& definition, const Wanted& wanted,
                                     Range range);

}  // namespace onnxfit::inference
