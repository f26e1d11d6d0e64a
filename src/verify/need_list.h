// The words in which needs.cpp states what each op needs.
#pragma once

#include <algorithm>
#include <cctype>
#include <map>

#include "ops/support/operands.h"
#include "verify/needs.h"

namespace onnxfit::verify {

/// Collects the needs of one node. A rank that is unknown or wrong ends that early, by throwing CannotRun.
class Needs : public inference::Operands {
 public:
  using Operands::Operands;

  const Shape& shape(std::size_t input) const {
    inference::require((*this)[input].shape.has_value());
    return *(*this)[input].shape;
  }
  Dim size(std::size_t input, std::int64_t axis) const {
    return shape(input)[inference::resolve_axis(axis, shape(input).size())];
  }

  void equal(const Dim& have, const Dim& want) { all.push_back({Need::Kind::Equal, have, want}); }
  void at_least(const Dim& have, const Dim& want) { all.push_back({Need::Kind::AtLeast, have, want}); }
  void multiple(const Dim& have, const Dim& want) { all.push_back({Need::Kind::Multiple, have, want}); }

  void equal(const Shape& have, const Shape& want) {
    for (std::size_t axis = 0; axis < std::min(have.size(), want.size()); ++axis) equal(have[axis], want[axis]);
  }

  /// Leaves the result in `whole`.
  void broadcast(const Shape& next, Shape& whole) {
    if (whole.size() < next.size()) whole.insert(whole.begin(), next.size() - whole.size(), 1);
    for (std::size_t back = 1; back <= next.size(); ++back) {
      Dim& size = whole[whole.size() - back];
      all.push_back({Need::Kind::Broadcast, next[next.size() - back], size});
      if (size == 1) size = next[next.size() - back];
    }
  }

  /// The input, if there is one, broadcasts to `whole` in one direction.
  void spreads(std::size_t input, const Shape& whole) {
    for (std::size_t back = 1; has(input) && back <= std::min(shape(input).size(), whole.size()); ++back) {
      const Dim& have = shape(input)[shape(input).size() - back];
      equal(have == 1 ? whole[whole.size() - back] : have, whole[whole.size() - back]);
    }
  }

  /// A pattern has a character for each axis: a letter for sizes that are equal, a digit for a fixed one, or a dot.
  /// It may begin or end with a star, for any further axes. One that does not suit the rank says nothing.
  void match(const Shape& shape, std::string_view pattern) {
    const bool leading = pattern.starts_with('*');
    const bool open = leading || pattern.ends_with('*');
    if (open) pattern = pattern.substr(leading ? 1 : 0, pattern.size() - 1);
    if (open ? shape.size() < pattern.size() : shape.size() != pattern.size()) return;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      const Dim& size = shape[leading ? shape.size() - pattern.size() + i : i];
      if (std::isdigit(pattern[i]) != 0) equal(size, pattern[i] - '0');
      if (std::isalpha(pattern[i]) != 0) equal(size, letters_.try_emplace(pattern[i], size).first->second);
    }
  }

  /// With a pattern for each input.
  void match(std::initializer_list<std::string_view> patterns) {
    std::size_t input = 0;
    for (const std::string_view pattern : patterns) {
      if (has(input) && (*this)[input].shape) match(shape(input), pattern);
      ++input;
    }
  }

  std::vector<Need> all;

 private:
  std::map<char, Dim> letters_;
};

}  // namespace onnxfit::verify
