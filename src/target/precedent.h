// Most nodes of a large model are like an earlier one, so a review that found nothing is remembered.
//
// A node's profile is its op, opset and attributes, and the types, shapes and roles of its values. It leaves out their
// elements and the nodes around it: whatever looks at those is asked again for every node.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "target/table.h"

namespace onnxfit {

class Precedent {
 public:
  Precedent(const Node& node, const Table& table);

  /// Null unless a node of this profile has passed. Then, the limits on it that look past the profile.
  const std::vector<const Limit*>* open_limits() const;
  void remember(std::vector<const Limit*> open_limits);

 private:
  bool describe(const Node& node);
  bool describe(const Attribute& attribute);
  void describe(const Value& value);
  void add_number(std::int64_t number);
  void add_bytes(std::string_view bytes);
  void add_byte(std::uint64_t byte);
  /// Empty if the node is not worth remembering.
  std::string_view key() const { return {key_.data(), length_ <= key_.size() ? length_ : 0}; }

  std::array<char, 512> key_;
  std::size_t length_ = 0;  // It goes on counting when `key_` is full.
  Shape dynamic_sizes_;
};

}  // namespace onnxfit
