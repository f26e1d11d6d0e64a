#include "support/percentage.h"

#include <array>
#include <charconv>

#include <cmath>

#include "support/text.h"

namespace onnxfit {

std::string two_digits(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::general, 2).ptr};
}

std::string percentage(double share) {
  if (share > 0.999 && share < 1) return "over 99.9%";
  if (share > 0 && share < 0.001) return "under 0.1%";
  const long tenths = std::lround(share * 1000);
  return cat(tenths / 10, tenths % 10 == 0 ? "" : cat(".", tenths % 10), "%");
}

}  // namespace onnxfit
