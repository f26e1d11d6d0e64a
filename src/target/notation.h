// The small notations of a target file: ranges, versions, sets of types, and slots.
#pragma once

#include <bitset>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/op.h"

namespace onnxfit {

/// Whole numbers from `min` to `max`: "7-11", "9" or "7+".
struct Interval {
  static constexpr int kOpen = std::numeric_limits<int>::max();
  static std::optional<Interval> parse(std::string_view text);

  bool holds(std::int64_t number) const { return number >= min && number <= max; }
  bool empty() const { return min > max; }
  Interval intersect(const Interval& other) const;
  bool operator==(const Interval&) const = default;

  int min = 0;
  int max = kOpen;
};
std::string to_text(const Interval& interval);
/// "7 to 11", "9", "7 or later".
std::string in_words(const Interval& interval);

/// "8.2.1" as {8, 2, 1}.
using Version = std::vector<int>;
std::optional<Version> parse_version(std::string_view text);
/// Whether "7.1-8.4", "8.5+" or "7.0" holds the version or the one that it is a patch of. None if it is no such range.
std::optional<bool> version_in(const Version& version, std::string_view range);

using Types = std::bitset<kDataTypeCount>;
bool has_type(const Types& set, DataType type);
Types every_type();
/// The sets that have a name in every file: "floats", "integers" and so on.
const std::vector<std::pair<std::string, Types>>& builtin_type_sets();
std::vector<std::string> type_names(const Types& set);
/// "floats int32": the types, with built-in sets in place of their members.
std::string short_spelling(Types set);

/// Some of a node's inputs or outputs: "in0", "out1", "in1-4", "in".
struct Slot {
  static std::optional<Slot> parse(std::string_view text);

  /// Null where the node leaves one out.
  std::span<Value* const> of(const Node& node) const;
  bool operator==(const Slot&) const = default;

  bool output = false;
  Interval positions;
};
std::string to_text(const Slot& slot);
/// What `value` is to the node: "input 1", "output 0".
std::string role_of(const Value* value, const Node& node);

std::string lower_case(std::string_view text);

/// "[DOMAIN::]OP", where "ai.onnx" is the standard domain.
Op parse_op(std::string_view text);

}  // namespace onnxfit
