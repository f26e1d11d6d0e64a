// What each opset changed in each op of the standard domain.
#pragma once

#include <span>

#include "graph/op.h"

namespace onnxfit {

class Spelling;

struct Change {
  int version;
  OpSet ops;
  /// Takes a node across the change, in either direction. Null where only the types or the wording changed.
  void (*step)(Spelling&);
};

std::span<const Change> changelog();

/// The change that brought in this version of the op. Null for its first version, and for one that is not classified.
const Change* find_change(Op op, int version);

}  // namespace onnxfit
