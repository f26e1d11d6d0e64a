// Where the ONNX Runtime that verifies cannot be taken at its word.
#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"

namespace onnxfit::verify {

/// What that release is known to compute wrongly in this node or within it, going by its table as a target.
std::optional<std::string> runtime_fault(const Node& node);

/// Whether a node multiplies uint8 by int8. On an x86 without VNNI, ONNX Runtime adds such products in pairs that
/// saturate at 16 bits.
bool may_saturate(const Graph& graph);

/// Adds 128 to the int8 operand of each such node of a copy, and to its zero point. That changes no result by the
/// standard, and the kernel for uint8 is exact.
void avoid_saturation(Graph& graph);

}  // namespace onnxfit::verify
