// Small helpers for building messages. They build on Abseil, since <format> makes a rule slower to compile.
#pragma once

#include <absl/strings/str_cat.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace onnxfit {

inline std::string to_text(std::string_view text) { return std::string(text); }
inline std::string to_text(char letter) { return {letter}; }
std::string to_text(std::integral auto number) { return std::to_string(number); }
/// The shortest spelling that reads back as the same number.
std::string to_text(double number);

template <typename Item>
std::string to_text(const std::vector<Item>& items);

/// `to_text(part)`, without a copy where the part is text already.
template <typename Part>
auto as_text(const Part& part) {
  if constexpr (std::convertible_to<const Part&, std::string_view>) {
    return std::string_view(part);
  } else {
    return to_text(part);
  }
}

/// The parts end to end. A type takes part by overloading `to_text`.
std::string cat(const auto&... parts) { return absl::StrCat(as_text(parts)...); }

/// The items with `separator` between them.
std::string join(const auto& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) absl::StrAppend(&text, std::exchange(before, separator), as_text(item));
  return text;
}

template <typename Item>
std::string to_text(const std::vector<Item>& items) {
  return cat("[", join(items), "]");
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
