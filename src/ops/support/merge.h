// What holds of a value that may be any of several.
#pragma once

#include <vector>

#include "graph/facts.h"

namespace onnxfit::inference {

Facts merge(const Facts& a, const Facts& b);

/// A sequence of exactly these tensors. `type` serves if there are none.
Facts sequence_of(std::vector<Facts> items, DataType type);
/// A sequence of any number of tensors like `item`.
Facts sequence_like(const Facts& item);
/// Any one tensor of a sequence.
Facts any_item(const Facts& sequence);

}  // namespace onnxfit::inference
