#pragma once

#include <functional>
#include <optional>

#include "passes/types/regions.h"

namespace onnxfit {

/// How the values of some types move to others, across the graph.
struct Removal {
  const Rule& rule;
  TypeTest belongs;
  /// The type that carries a region's values of `type`. None if the region must stay as it is.
  std::function<std::optional<DataType>(const TypeRegion& region, DataType type)> carrier;
};

/// Does that in each region where the target refuses a node, an input or an output. Returns the types that it removed.
/// It waits for the second turn, so that whatever is exact without it is done that way.
std::set<DataType> remove_types(PassContext& context, const Removal& removal);

}  // namespace onnxfit
