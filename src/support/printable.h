#pragma once

#include <string>
#include <string_view>

namespace onnxfit {

/// Valid UTF-8 on one line that cannot steer a terminal or reorder the text around it. Control characters, marks that
/// change the direction of writing and bytes that are not UTF-8 are spelled out, as \x1b or \u202e.
std::string printable(std::string_view text);

/// The number of characters in valid UTF-8.
int columns(std::string_view text);

}  // namespace onnxfit
