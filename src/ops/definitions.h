#pragma once

#include <memory>

#include "graph/graph.h"

namespace onnxfit {

/// What the user says that ops beyond the standard compute. Inference follows it through a node that points to it.
class Definitions {
 public:
  virtual ~Definitions() = default;

  /// Analysed nodes that compute the same as this one, in the form of a `FunctionBody`. Null if there are none.
  virtual std::unique_ptr<Graph> body_of(const Node& node) const = 0;
};

}  // namespace onnxfit
