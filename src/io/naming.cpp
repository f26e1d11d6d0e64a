#include "io/naming.h"

#include <utf8_range.h>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

/// The length of the character that `text` starts with; 0 if that is a control character or no UTF-8.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  if (byte(0) < 0x80) return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
  for (std::size_t length = 2; length <= 4 && length <= text.size(); ++length) {
    const std::string_view letter = text.substr(0, length);
    if (utf8_range_IsValid(letter.data(), letter.size())) return byte(0) == 0xc2 && byte(1) < 0xa0 ? 0 : length;
  }
  return 0;
}

}  // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    escaped += length > 0 ? std::string(text.substr(0, length)) : "\\x" + hex(text[0], 2);
    text.remove_prefix(length > 0 ? length : 1);
  }
  return escaped;
}

std::string quote(std::string_view name) {
  constexpr std::size_t kMostBytes = 200;
  return cat("'", escape(name.substr(0, kMostBytes)), name.size() > kMostBytes ? "...'" : "'");
}

void malformed(const std::string& cause) { throw InputError(cause + "; fix what wrote the model, or export it again"); }

}  // namespace onnxfit
