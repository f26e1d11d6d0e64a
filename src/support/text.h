// Small helpers for building messages. They stand in for <format>, which would double a rule's compile time.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onnxfit {

inline std::string to_text(std::string_view text) { return std::string(text); }
inline std::string to_text(char letter) { return {letter}; }
std::string to_text(std::integral auto number) { return std::to_string(number); }
/// The shortest spelling that reads back as the same number.
std::string to_text(double number);

/// `text += to_text(part)`, without a copy where the part is text already.
template <typename Part>
void append_text(std::string& text, const Part& part);

/// The items with `separator` between them.
template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    append_text(text, item);
    first = false;
  }
  return text;
}

template <typename Item>
std::string to_text(const std::vector<Item>& items) {
  return "[" + join(items) + "]";
}

template <typename Part>
void append_text(std::string& text, const Part& part) {
  if constexpr (std::convertible_to<const Part&, std::string_view>) {
    text += std::string_view(part);
  } else {
    text += to_text(part);
  }
}

/// The parts end to end. A type takes part by overloading `to_text`.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

/// "1 node", "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

/// Whether the name ends in `extension`, such as ".onnx", in upper or lower case.
bool has_extension(std::string_view name, std::string_view extension);

/// The pieces between separators, without the empty ones.
std::vector<std::string> split(std::string_view text, char separator);

/// Up to three of `known` that `typed` may have been meant as, the nearest first.
std::vector<std::string> nearest(std::string_view typed, const std::vector<std::string>& known);

}  // namespace onnxfit
