// Which nodes may compute in half precision, and where the casts go.
#pragma once

#include <optional>
#include <vector>

#include "onnxfit/report.h"
#include "precision/halving.h"
#include "precision/magnitudes.h"

namespace onnxfit::precision {

/// Why a node stays in float32.
enum class Cause { Overflow, Vanishes, Indices, Accumulates, Accuracy, Quantized, Subgraph, Unsupported, Casts };

class Placement {
 public:
  /// Keeps in float32 all that can be told without running the model in half.
  Placement(const Graph& graph, DataType type, const Target& target, const Magnitudes& magnitudes);

  void keep(std::size_t node, Cause cause);

  /// The heavy nodes that nothing keeps, and the others where that takes the fewest casts.
  NodeFlags in_half() const;

  /// Those of the flagged nodes that round something: they compute, or read a weight.
  std::vector<std::size_t> rounding(const NodeFlags& in_half) const;

  /// `work` is by node.
  MixedPrecision describe(const NodeFlags& in_half, const std::vector<double>& work) const;

 private:
  void keep_indices();
  void keep_running_sums();

  const Graph& graph_;
  DataType type_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, std::size_t> places_;
  std::vector<std::optional<Cause>> causes_;
};

}  // namespace onnxfit::precision
