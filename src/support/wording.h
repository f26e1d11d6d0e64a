// Pieces of the messages that a user reads or pastes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onnxfit {

/// The lowest `digits` hexadecimal digits of a number.
std::string hex(std::uint32_t number, int digits);

/// Without the `blanks` at either end.
std::string_view trimmed(std::string_view text, std::string_view blanks = " ");

/// "a, b, c, ..."
std::string first_few(const std::vector<std::string>& items, std::size_t most = 3);

/// A name from a model or a command line: printable, in quotes, and cut short if it is long.
std::string quote(std::string_view name);

/// "did you mean 'a' or 'b'?", or "" if none of `known` is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

/// With a capital at the start, where that cannot change a name, and a full stop at the end.
std::string sentence(std::string text);

/// One word for a shell, quoted only if it needs to be.
std::string shell_word(std::string_view word);

}  // namespace onnxfit
