// What the ops that read an input need of its elements.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "verify/sizes.h"

namespace onnxfit::verify {

struct Demand {
  Range range;
  bool whole = false;
  bool nonzero = false;
  bool mask = false;               ///< 0 and 1 stand for false and true.
  bool computed_with = false;      ///< It is not merely moved about, so extreme values may be unfair.
  bool may_wrap = false;           ///< It goes into integer arithmetic.
  bool selects = false;            ///< It has a say in what NonZero or the like selects.
  std::vector<double> thresholds;  ///< Constants that it is compared with.
  /// All its elements, where it is a shape, a list of axes or the like: plainly, and perhaps in a rarer spelling.
  std::vector<Ints> recipes;

  /// For indices, the lengths of what they index. They take turns, as the components of GatherND's indices do.
  Ints tables;
  bool negative_defined = true;  ///< Every reader counts a negative index from the end.
  bool outside_defined = true;   ///< Every reader gives an index beyond its table a meaning, as OneHot does.
  std::set<const Node*> indexers;
  /// A scatter needs indices that differ along this axis.
  std::optional<std::int64_t> distinct_axis;
  bool distinct_rows = false;  ///< The same for ScatterND, where no two index tuples may be equal.
};

/// Follows inputs through ops that only move or convert elements, to those that use them. It remembers what it finds
/// on the way, so that all inputs together take one pass over the graph.
class Tracer {
 public:
  explicit Tracer(const Sizes& sizes) : sizes_(sizes) {}

  Demand demand_on(const Value& input, const Ints& dims);

  /// A value that holds an input's elements.
  struct Lead {
    const Value* value = nullptr;
    /// The input's last axis lies along this value's, `width` places from `first` on. A width of 0 means anywhere.
    std::int64_t first = 0;
    std::int64_t width = 0;
    std::int64_t added = 0;  ///< The most that has been added to the elements.
    bool shifted = false;  ///< They have been through arithmetic, so that a negative one no longer counts from the end.

    auto operator<=>(const Lead&) const = default;
  };

 private:
  const Sizes& sizes_;
  std::map<Lead, Demand> found_;
};

/// Narrows `demand.tables` by those of another reader.
void limit_tables(Demand& demand, const Ints& tables);

/// The sizes of a value, or none if its rank is unknown.
std::optional<Ints> dims_at(const Value* value, const Sizes& sizes);

/// Adds what `use` needs if it reads a shape, axes, a count, or numbers from a limited domain.
void add_parameter_demand(Demand& demand, const Use& use, const Sizes& sizes);

}  // namespace onnxfit::verify
