#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace onnxfit {

/// What a shard's report needs for merging.
struct ShardLabel {
  int index = 1;  ///< Counts from 1.
  int count = 1;
  std::string zoo;                     ///< A fingerprint of all shards' models and targets.
  std::vector<std::size_t> positions;  ///< Of its entries, in the report of the whole zoo.
  std::string options;                 ///< A fingerprint of all shards' options. The first release wrote none.
};

}  // namespace onnxfit
