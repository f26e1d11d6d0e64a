#pragma once

#include <optional>
#include <vector>

namespace onnxfit {

/// Item `user` has to come after item `used`.
struct Dependency {
  int user;
  int used;
};

struct Ordering {
  std::vector<int> items;  ///< Incomplete if there is a cycle.
  std::optional<int> on_cycle;
};

/// The items 0 to `count` - 1 in their own order, except that what an item depends on is pulled ahead of it.
/// `dependencies` are sorted by user.
Ordering order_items(int count, const std::vector<Dependency>& dependencies);

}  // namespace onnxfit
