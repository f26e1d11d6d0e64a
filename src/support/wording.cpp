#include "support/wording.h"

#include <algorithm>
#include <cctype>

#include "support/printable.h"
#include "support/text.h"

namespace onnxfit {
namespace {

bool is_printable_ascii(unsigned char letter) { return letter >= 0x20 && letter < 0x7F; }

/// The one form of quoting that can spell any byte in plain ASCII. Bash, zsh and POSIX.1-2024 read it.
std::string dollar_quoted(std::string_view word) {
  std::string quoted = "$'";
  for (const char letter : word) {
    if (!is_printable_ascii(letter) || letter == '\'' || letter == '\\') {
      quoted += "\\x" + hex(letter, 2);
    } else {
      quoted += letter;
    }
  }
  return quoted + "'";
}

}  // namespace

std::string hex(std::uint32_t number, int digits) {
  std::string text;
  for (int digit = digits - 1; digit >= 0; --digit) text += "0123456789abcdef"[number >> (4 * digit) & 0xF];
  return text;
}

std::string_view trimmed(std::string_view text, std::string_view blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string first_few(const std::vector<std::string>& items, std::size_t most) {
  if (items.size() <= most) return join(items);
  return join(std::vector(items.begin(), items.begin() + most)) + ", ...";
}

std::string quote(std::string_view name) {
  constexpr std::size_t kMostBytes = 200;
  return cat("'", printable(name.substr(0, kMostBytes)), name.size() > kMostBytes ? "...'" : "'");
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  const std::vector<std::string> near = nearest(typed, known);
  return near.empty() ? "" : cat("did you mean '", join(near, "' or '"), "'?");
}

std::string sentence(std::string text) {
  if (text.empty()) return text;
  const std::string_view first_word = std::string_view(text).substr(0, text.find(' '));
  if (std::ranges::all_of(first_word, [](unsigned char letter) { return std::islower(letter); })) {
    text.front() = static_cast<char>(std::toupper(text.front()));
  }
  return text.ends_with('.') || text.ends_with('?') ? text : text + ".";
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("_-+=/.,:@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  if (printable(word) != word) return dollar_quoted(word);
  if (word.find('\'') == std::string_view::npos) return cat("'", word, "'");
  if (word.find_first_of("\"$`\\!") == std::string_view::npos) return cat('"', word, '"');
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : to_text(letter);
  return quoted + "'";
}

}  // namespace onnxfit
