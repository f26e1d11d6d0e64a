#include "target/condition/tokens.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace onnxfit {
namespace {

bool is_word_letter(unsigned char letter) { return std::isalnum(letter) || letter == '_'; }

std::pair<Token::Kind, std::size_t> kind_and_length(std::string_view rest) {
  if (rest.empty()) return {Token::Kind::End, 0};
  if (std::isdigit(static_cast<unsigned char>(rest[0]))) {
    double number = 0;
    return {Token::Kind::Number, std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr - rest.data()};
  }
  if (is_word_letter(rest[0]))
    return {Token::Kind::Word, std::ranges::find_if_not(rest, is_word_letter) - rest.begin()};
  if (rest[0] == '\'' || rest[0] == '"') {
    const std::size_t end = rest.find(rest[0], 1);
    if (end != std::string_view::npos) return {Token::Kind::Text, end + 1};
  }
  for (const std::string_view sign : {"==", "!=", "<=", ">=", "//"}) {
    if (rest.starts_with(sign)) return {Token::Kind::Sign, sign.size()};
  }
  // A letter beyond ASCII stays whole, since a message will quote it.
  const auto continues_letter = [](unsigned char byte) { return (byte & 0xc0) == 0x80; };
  return {Token::Kind::Sign, std::find_if_not(rest.begin() + 1, rest.end(), continues_letter) - rest.begin()};
}

}  // namespace

Token take_token(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  const auto [kind, length] = kind_and_length(rest);
  const Token token{kind, rest.substr(0, length)};
  rest.remove_prefix(length);
  return token;
}

}  // namespace onnxfit
