// Arithmetic on indices that the rules for slicing, padding and scattering share.
#pragma once

#include "rewrite/builder.h"

namespace onnxfit {

/// The most positions that a rule stores in the file.
inline constexpr std::int64_t kMostPositions = std::int64_t{1} << 20;

/// Positions as a constant of these sizes. It warns of a large one.
Val stored_positions(Builder& b, Ints dims, const Ints& positions);

/// Max and Min by comparison, which emit nothing where the ranges decide. ONNX Runtime's own Max and Min go wrong on
/// int64 numbers that lie far apart, as the ends of a Slice do.
Val at_least(Builder& b, Val x, const Operand& least);
Val at_most(Builder& b, Val x, const Operand& most);

/// The places that these indices, one for each axis from `axis` on, have once those axes of `x` are merged.
Val flat_positions(Builder& b, Val x, int axis, const Vals& indices);

/// The index on every axis that each element of GatherElements' or ScatterElements' indices stands for.
Vals element_indices(Builder& b, Val indices, int axis);

/// The columns of GatherND's or ScatterND's indices.
Vals tuple_components(Builder& b, Val indices);

}  // namespace onnxfit
