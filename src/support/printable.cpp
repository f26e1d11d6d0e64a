#include "support/printable.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "support/wording.h"

namespace onnxfit {
namespace {

struct Character {
  char32_t code;
  std::size_t length;
};

bool is_continuation(unsigned char byte) { return (byte & 0xC0) == 0x80; }

/// None if `text` does not start with the shortest encoding of a Unicode scalar value.
std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return Character{lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return std::nullopt;
  char32_t code = lead & (0x7F >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return std::nullopt;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 3> kLeast = {0x80, 0x800, 0x10000};
  if (code < kLeast[length - 2] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return std::nullopt;
  return Character{code, length};
}

bool is_unsafe(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
  const bool breaks_or_reorders = code == 0x061C || code == 0x200E || code == 0x200F ||
                                  (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool barred_from_xml = code == 0xFFFE || code == 0xFFFF;
  return control || breaks_or_reorders || barred_from_xml;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::optional<Character> character = first_character(text);
    const std::size_t length = character ? character->length : 1;
    if (character && !is_unsafe(character->code)) {
      shown += text.substr(0, length);
    } else if (length == 1) {
      shown += "\\x" + hex(static_cast<unsigned char>(text.front()), 2);
    } else {
      shown += "\\u" + hex(character->code, 4);
    }
    text.remove_prefix(length);
  }
  return shown;
}

int columns(std::string_view text) { return text.size() - std::ranges::count_if(text, is_continuation); }

}  // namespace onnxfit
