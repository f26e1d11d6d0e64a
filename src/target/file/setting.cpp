#include "target/file/setting.h"

#include <algorithm>
#include <cctype>

#include "onnxfit/error.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {

void Setting::fail(std::string_view problem) const {
  throw InputError(cat(*file, ":", std::max(line, 1), ": ", problem));
}

void Setting::fail_unknown(std::string_view noun, std::string_view typed, const std::vector<std::string>& known,
                           std::string_view advice) const {
  constexpr std::size_t kMostListed = 20;
  std::string hint = suggestion(typed, known);
  if (hint.empty() && !known.empty() && known.size() <= kMostListed) hint = cat(" Choose from: ", join(known), ".");
  fail(cat("unknown ", noun, " ", toml_string(typed), ".", hint, advice.empty() ? "" : " ", advice));
}

const std::string& Setting::as_text() const {
  if (kind != Kind::Text) fail(cat(toml_key(key), " must be text in quotes."));
  return text;
}

bool Setting::as_flag() const {
  if (kind != Kind::Flag) fail(cat(toml_key(key), " must be true or false, without quotes."));
  return number != 0;
}

std::span<const Setting> Setting::as_list() const {
  if (kind == Kind::List) return items;
  return {this, 1};
}

std::span<const Setting> Setting::as_table() const {
  if (kind != Kind::Table) fail(cat(toml_key(key), " must be a table, as in { key = value }."));
  return items;
}

std::size_t Setting::as_choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, as_text());
  if (found == choices.end()) fail_unknown(cat("value for ", key), text, choices);
  return found - choices.begin();
}

const Setting* Setting::find(std::string_view name) const {
  for (const Setting& entry : as_table()) {
    if (entry.key == name) return &entry;
  }
  return nullptr;
}

const Setting& Setting::required(std::string_view name) const {
  const Setting* entry = find(name);
  if (!entry) fail(cat(toml_key(key), " needs the key ", name, "."));
  return *entry;
}

std::span<const Setting> Setting::list(std::string_view name) const {
  const Setting* entry = find(name);
  return entry ? entry->as_list() : std::span<const Setting>();
}

std::span<const Setting> Setting::table(std::string_view name) const {
  const Setting* entry = find(name);
  return entry ? entry->as_table() : std::span<const Setting>();
}

void Setting::expect_keys(const std::vector<std::string>& keys) const {
  for (const Setting& entry : as_table()) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    entry.fail_unknown("key", entry.key, keys,
                       key.empty() ? "" : cat("It is in ", toml_key(key), "; top-level keys go above every [header]."));
  }
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& known) {
  const std::string question = did_you_mean(typed, known);
  return question.empty() ? "" : " " + sentence(question);
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      quoted += "\\u" + hex(byte, 4);
      continue;
    }
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::string toml_key(std::string_view key) {
  const auto is_bare = [](unsigned char letter) { return std::isalnum(letter) || letter == '_' || letter == '-'; };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? std::string(key) : toml_string(key);
}

std::string toml_value(const Setting& setting) {
  if (setting.kind == Setting::Kind::Text) return toml_string(setting.text);
  if (setting.kind == Setting::Kind::Number || setting.kind == Setting::Kind::Flag) return setting.text;
  const bool is_table = setting.kind == Setting::Kind::Table;
  std::vector<std::string> items;
  items.reserve(setting.items.size());
  for (const Setting& item : setting.items) {
    items.push_back(is_table ? cat(toml_key(item.key), " = ", toml_value(item)) : toml_value(item));
  }
  return is_table ? cat("{ ", join(items), " }") : to_text(items);
}

}  // namespace onnxfit
