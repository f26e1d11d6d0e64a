// Most nodes of a large model are like an earlier one, so a review that found nothing is cached.
//
// The key is the node's profile: its op, opset and attributes, and the types, ranks and roles of its values. A limit
// that looked at more than that, such as sizes, elements or other nodes, is asked again.
#pragma once

#include <vector>

#include "graph/key.h"
#include "target/table.h"

namespace onnxfit {

/// A limit that a node has passed, and what it read to say so.
struct PassedLimit {
  const Limit* limit;
  Reads reads;
};

/// The place of one node's profile in this thread's cache.
class LegalityCache {
 public:
  LegalityCache(const Node& node, const Table& table);

  /// Whether a node of this profile has passed, and this one passes the limits that could tell them apart.
  bool passes() const;
  /// `limits` are those that read more than the profile.
  void add(std::vector<PassedLimit> limits) const;

 private:
  const Node& node_;
  bool has_key_;
};

}  // namespace onnxfit
