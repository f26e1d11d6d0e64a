// What the ops that read an input need of its elements.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "verify/sizes.h"

namespace onnxfit::verify {

struct Demand {
  Range range;
  bool whole = false;
  bool nonzero = false;
  bool mask = false;               ///< 0 and 1 stand for false and true.
  bool computed_with = false;      ///< It is not merely moved about, so extreme values may be unfair.
  std::vector<double> thresholds;  ///< Constants that it is compared with.
  std::optional<Ints> recipe;      ///< All its elements, where it is a shape, a list of axes or the like.

  /// For indices, the lengths of what they index. They take turns, as the components of GatherND's indices do.
  Ints tables;
  bool negative_defined = true;  ///< Every reader counts a negative index from the end.
  bool outside_defined = true;   ///< Every reader gives an index beyond its table a meaning, as OneHot does.
  std::vector<const Node*> indexers;
  /// A scatter needs indices that differ along this axis.
  std::optional<std::int64_t> distinct_axis;
  bool distinct_rows = false;  ///< The same for ScatterND, where no two index tuples may be equal.
};

/// Follows `input`, which has these `dims`, through ops that only move or convert elements, to those that use them.
Demand demand_on(const Value& input, const Ints& dims, const Sizes& sizes);

/// Narrows `demand.tables` by those of another reader.
void limit_tables(Demand& demand, const Ints& tables);

/// The sizes of a value, or none if its rank is unknown. One that cannot be worked out is given as a small one.
std::optional<Ints> dims_at(const Value* value, const Sizes& sizes);

/// Adds what `use` needs if it reads a shape, axes, a count, or numbers from a limited domain.
void add_parameter_demand(Demand& demand, const Use& use, std::int64_t count, const Sizes& sizes);

}  // namespace onnxfit::verify
