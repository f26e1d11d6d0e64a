#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attribute.h"

namespace onnxfit {

/// Spells things as bytes for a cache's key, so that two keys are equal only if all that was added to them is.
class Key {
 public:
  void add_number(std::int64_t number) {
    auto rest = static_cast<std::uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) bytes_ += static_cast<char>(rest | 0x80);
    bytes_ += static_cast<char>(rest);
  }
  void add_real(double number);
  void add_text(std::string_view text);
  /// A large tensor goes in by its place on disk, by its recipe, or else by a hash.
  void add_tensor(const Tensor& tensor);
  /// Returns false for a subgraph or an opaque attribute, which it cannot spell.
  bool add_attribute(const Attribute& attribute);
  /// Adds the number of different things that came before this one's first appearance, and returns whether this is it.
  /// That keeps which things are one and the same, and forgets which they are.
  bool add_identity(std::uintptr_t thing);

  const std::string& bytes() const { return bytes_; }
  void clear();

 private:
  std::string bytes_;
  std::vector<std::uintptr_t> things_;
};

}  // namespace onnxfit
