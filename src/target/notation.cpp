#include "target/notation.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

std::optional<int> parse_count(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

/// The two ends of "A-B", "A" or "A+". An open end is none.
std::pair<std::string_view, std::optional<std::string_view>> ends_of(std::string_view range) {
  range = trimmed(range);
  if (range.ends_with('+')) return {range.substr(0, range.size() - 1), std::nullopt};
  const std::size_t dash = range.find('-');
  if (dash == std::string_view::npos) return {range, range};
  return {trimmed(range.substr(0, dash)), trimmed(range.substr(dash + 1))};
}

Types types_where(bool (*is_member)(DataType)) {
  Types set;
  for (int i = 1; i < kDataTypeCount; ++i) set[i] = is_member(static_cast<DataType>(i));
  return set;
}

}  // namespace

std::optional<Interval> Interval::parse(std::string_view text) {
  const auto [first, last] = ends_of(text);
  const std::optional<int> min = parse_count(first);
  const std::optional<int> max = last ? parse_count(*last) : kOpen;
  if (!min || !max || *min > *max) return std::nullopt;
  return Interval{*min, *max};
}

Interval Interval::intersect(const Interval& other) const {
  return {std::max(min, other.min), std::min(max, other.max)};
}

std::string to_text(const Interval& interval) {
  if (interval.max == Interval::kOpen) return cat(interval.min, "+");
  return interval.min == interval.max ? to_text(interval.min) : cat(interval.min, "-", interval.max);
}

std::string in_words(const Interval& interval) {
  if (interval.max == Interval::kOpen) return cat(interval.min, " or later");
  return interval.min == interval.max ? to_text(interval.min) : cat(interval.min, " to ", interval.max);
}

std::optional<Version> parse_version(std::string_view text) {
  Version version;
  for (const std::string& part : split(text, '.')) {
    const std::optional<int> number = parse_count(part);
    if (!number) return std::nullopt;
    version.push_back(*number);
  }
  if (version.size() != static_cast<std::size_t>(std::ranges::count(text, '.')) + 1) return std::nullopt;
  return version;
}

std::optional<bool> version_in(const Version& version, std::string_view range) {
  const auto [first, last] = ends_of(range);
  const std::optional<Version> lowest = parse_version(first);
  const std::optional<Version> highest = last ? parse_version(*last) : Version{Interval::kOpen};
  if (!lowest || !highest || *highest < *lowest) return std::nullopt;
  Version release = version;
  release.resize(highest->size());
  return *lowest <= version && release <= *highest;
}

bool has_type(const Types& set, DataType type) {
  const auto index = static_cast<std::size_t>(type);
  return index < set.size() && set[index];
}

Types every_type() { return Types().set().reset(static_cast<std::size_t>(DataType::Undefined)); }

const std::vector<std::pair<std::string, Types>>& builtin_type_sets() {
  static const std::vector<std::pair<std::string, Types>> sets = {
      {"numbers", types_where(is_integer) | types_where(is_float)},
      {"floats", types_where(is_float)},
      {"integers", types_where(is_integer)},
      {"signed", types_where(is_integer) & ~types_where(is_unsigned)},
      {"unsigned", types_where(is_unsigned)},
  };
  return sets;
}

std::vector<std::string> type_names(const Types& set) {
  std::vector<std::string> names;
  for (int i = 1; i < kDataTypeCount; ++i) {
    if (set[i]) names.push_back(to_text(static_cast<DataType>(i)));
  }
  return names;
}

std::string short_spelling(Types set) {
  std::vector<std::string> names;
  for (const auto& [name, members] : builtin_type_sets()) {
    if ((set & members) != members) continue;
    names.push_back(name);
    set &= ~members;
  }
  for (std::string& name : type_names(set)) names.push_back(std::move(name));
  return join(names, " ");
}

std::optional<Slot> Slot::parse(std::string_view text) {
  const bool output = text.starts_with("out");
  if (!output && !text.starts_with("in")) return std::nullopt;
  text.remove_prefix(output ? 3 : 2);
  const std::optional<Interval> positions = text.empty() ? Interval{} : Interval::parse(text);
  if (!positions) return std::nullopt;
  return Slot{output, *positions};
}

std::span<Value* const> Slot::of(const Node& node) const {
  const std::span<Value* const> all = output ? node.outputs() : node.inputs();
  const std::size_t end = std::min(static_cast<std::size_t>(positions.max) + 1, all.size());
  return all.first(end).subspan(std::min<std::size_t>(positions.min, end));
}

std::string to_text(const Slot& slot) {
  return cat(slot.output ? "out" : "in", slot.positions == Interval{} ? "" : to_text(slot.positions));
}

std::string role_of(const Value* value, const Node& node) {
  const auto input = std::ranges::find(node.inputs(), value);
  if (input != node.inputs().end()) return cat("input ", input - node.inputs().begin());
  const auto output = std::ranges::find(node.outputs(), value);
  if (output != node.outputs().end()) return cat("output ", output - node.outputs().begin());
  return "a related value";
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

Op parse_op(std::string_view text) {
  const std::size_t colons = text.find("::");
  if (colons == std::string_view::npos) return Op::named(text);
  const std::string_view domain = text.substr(0, colons);
  return Op::named(text.substr(colons + 2), domain == "ai.onnx" ? "" : domain);
}

}  // namespace onnxfit
