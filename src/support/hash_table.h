// Hash tables whose keys may be tuples, and in which a string is found by its view.
// Abseil's own are faster, but one that runs out of memory is left corrupt.
#pragma once

#include <absl/hash/hash.h>

#include <functional>
#include <unordered_map>
#include <unordered_set>

namespace onnxfit {

struct Hash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)

  std::size_t operator()(const auto& key) const { return absl::HashOf(key); }
};

template <typename Key, typename Item>
using HashMap = std::unordered_map<Key, Item, Hash, std::equal_to<>>;

template <typename Key>
using HashSet = std::unordered_set<Key, Hash, std::equal_to<>>;

}  // namespace onnxfit
