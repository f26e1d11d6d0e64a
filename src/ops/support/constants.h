#pragma once

#include <cstdint>
#include <optional>

#include "ops/registry.h"

namespace onnxfit::inference {

/// Whether every input whose elements the op reads is a constant of at most this many elements.
bool reads_constants(const Operands& in, std::int64_t most_elements);

/// The output as an op's `pick` and `compute` may be asked for it. None unless it has at most this many elements, and
/// its type and all sizes around it are static.
std::optional<Wanted> wanted_output(const Operands& in, const Results& out, std::size_t output,
                                    std::int64_t most_elements);

/// For a node that `reads_constants`. Null if the op is not implemented for them.
TensorPtr compute_output(const Operands& in, const OpDefinition& definition, const Wanted& wanted);

/// Whether the output is large, comes from weights, and is sure to be computed when it is asked for.
bool can_wait(const Operands& in, const OpDefinition& definition, const Wanted& wanted);
/// A tensor whose recipe is `compute_output`.
TensorPtr defer_output(const Operands& in, const OpDefinition& definition, const Wanted& wanted);

}  // namespace onnxfit::inference
