// A TOML document as a plain tree that remembers its lines. It keeps toml++ to one source file.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxfit {

/// A value in a target file. The accessors throw InputError, with the file and the line, if it is of another kind.
struct Setting {
  enum class Kind { Text, Number, Flag, List, Table };

  [[noreturn]] void fail(std::string_view problem) const;
  /// Fails because `typed` is no `noun`, and names the nearest of `known`.
  [[noreturn]] void fail_unknown(std::string_view noun, std::string_view typed, const std::vector<std::string>& known,
                                 std::string_view advice = "") const;

  const std::string& as_text() const;
  bool as_flag() const;
  /// A single value counts as a list of one.
  std::span<const Setting> as_list() const;
  std::span<const Setting> as_table() const;
  /// The position of its text among `choices`.
  std::size_t as_choice(const std::vector<std::string>& choices) const;

  /// The entry of this table, or null.
  const Setting* find(std::string_view name) const;
  const Setting& required(std::string_view name) const;
  /// The items of an entry, or none if there is no such entry.
  std::span<const Setting> list(std::string_view name) const;
  std::span<const Setting> table(std::string_view name) const;
  /// Fails on an entry with any other key.
  void expect_keys(const std::vector<std::string>& keys) const;

  Kind kind = Kind::Table;
  std::string key;   ///< An item of a list has the list's.
  std::string text;  ///< Of a number or a flag: how it is spelled.
  double number = 0;
  std::vector<Setting> items;
  std::shared_ptr<const std::string> file;
  int line = 0;
};

/// `text` is what the file has from `first_line` on. Throws InputError.
Setting parse_settings(std::string_view text, std::string_view file_name, int first_line = 1);

/// " Did you mean 'a' or 'b'?", or nothing if none of `known` is near.
std::string suggestion(std::string_view typed, const std::vector<std::string>& known);

std::string toml_string(std::string_view text);
std::string toml_key(std::string_view key);
/// On one line.
std::string toml_value(const Setting& setting);

}  // namespace onnxfit
