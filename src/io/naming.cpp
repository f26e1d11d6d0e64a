#include "io/naming.h"

#include <utf8_range.h>

#include "support/text.h"

namespace onnxfit {

std::string quote(std::string_view name) {
  constexpr std::size_t kMostBytes = 200;
  constexpr std::string_view kDigits = "0123456789abcdef";
  const std::string_view shown = name.substr(0, kMostBytes);
  const std::size_t valid = utf8_range_ValidPrefix(shown.data(), shown.size());
  std::string text;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const auto byte = static_cast<unsigned char>(shown[i]);
    if (byte < 0x20 || byte == 0x7f || (byte > 0x7f && i >= valid)) {
      text += cat("\\x", kDigits[byte >> 4], kDigits[byte & 15]);
    } else {
      text += shown[i];
    }
  }
  return cat("'", text, shown.size() < name.size() ? "...'" : "'");
}

}  // namespace onnxfit
