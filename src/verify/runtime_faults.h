// Where the ONNX Runtime that verifies cannot be taken at its word.
#pragma once

#include <optional>
#include <string>

#include "verify/dry_run.h"

namespace onnxfit::verify {

/// What that release is known to compute wrongly in a model, at the sizes of one run, going by its table as a target.
class KnownFaults {
 public:
  KnownFaults(const Graph& graph, const Data& inputs);

  /// In one of these nodes, or within one. Each must have an output.
  std::optional<std::string> among(const std::vector<const Node*>& nodes);

 private:
  DryRun sized_;
};

/// Whether a node multiplies uint8 by int8: on an x86 without VNNI, ONNX Runtime adds such products in pairs that
/// saturate at 16 bits. Or whether one has an `accuracy_level`, which allows a kernel to round its input to 8 bits.
bool has_inexact_kernel(const Graph& graph);

/// In a copy, drops each `accuracy_level`, and adds 128 to each such int8 operand and to its zero point. That changes
/// no result by the standard, and the kernel for uint8 is exact.
void use_exact_kernels(Graph& graph);

}  // namespace onnxfit::verify
