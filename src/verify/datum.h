#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "graph/tensor.h"

namespace onnxfit {

/// What goes into or comes out of a running model: nearly always a tensor.
struct Datum {
  enum class Kind { Tensor, Sequence, Absent, Opaque };

  Datum() = default;
  Datum(TensorPtr tensor) : kind(Kind::Tensor), items{std::move(tensor)} {}
  Datum(Kind kind, std::vector<TensorPtr> items) : kind(kind), items(std::move(items)) {}

  /// Null unless it is a tensor.
  TensorPtr tensor() const { return kind == Kind::Tensor ? items.front() : nullptr; }

  Kind kind = Kind::Absent;  ///< Absent is an empty optional. Opaque is a map or a sparse tensor, which we cannot read.
  std::vector<TensorPtr> items;
};

/// By name.
using Data = std::map<std::string, Datum>;

}  // namespace onnxfit
