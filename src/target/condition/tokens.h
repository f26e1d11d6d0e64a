#pragma once

#include <string_view>

namespace onnxfit {

struct Token {
  enum class Kind { End, Word, Number, Text, Sign };

  Kind kind = Kind::End;
  std::string_view spelling;  ///< Text keeps its quotes. An unclosed quote is a sign.
};

/// Takes the first token off a condition.
Token take_token(std::string_view& rest);

}  // namespace onnxfit
