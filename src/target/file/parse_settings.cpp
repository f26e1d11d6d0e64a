#include <algorithm>

#include "support/text.h"
#include "target/file/setting.h"
#include "target/file/toml_library.h"

namespace onnxfit {
namespace {

constexpr int kMostDotsInLine = 200;

int line_of(const toml::source_region& region, const Setting& start) {
  return start.line - 1 + static_cast<int>(region.begin.line);
}

Setting convert(const toml::node& node, std::string_view key, const Setting& start) {
  Setting setting{.key = std::string(key), .file = start.file, .line = line_of(node.source(), start)};
  if (const toml::table* table = node.as_table()) {
    setting.items.reserve(table->size());
    for (const auto& [name, entry] : *table) setting.items.push_back(convert(entry, name.str(), start));
    std::ranges::stable_sort(setting.items, {}, &Setting::line);
  } else if (const toml::array* array = node.as_array()) {
    setting.kind = Setting::Kind::List;
    setting.items.reserve(array->size());
    for (const toml::node& item : *array) setting.items.push_back(convert(item, key, start));
  } else if (const auto* text = node.as_string()) {
    setting.kind = Setting::Kind::Text;
    setting.text = text->get();
  } else if (const auto* flag = node.as_boolean()) {
    setting.kind = Setting::Kind::Flag;
    setting.number = flag->get() ? 1 : 0;
    setting.text = flag->get() ? "true" : "false";
  } else if (const auto* integer = node.as_integer()) {
    setting.kind = Setting::Kind::Number;
    setting.number = static_cast<double>(integer->get());
    setting.text = to_text(integer->get());
  } else if (const auto* real = node.as_floating_point()) {
    setting.kind = Setting::Kind::Number;
    setting.number = real->get();
    setting.text = to_text(real->get());
  } else {
    setting.fail(cat(toml_key(key), " cannot be a date or a time. Put it in quotes."));
  }
  return setting;
}

/// Dotted keys nest tables too, and toml++ puts no bound on those.
void refuse_deep_keys(std::string_view text, Setting place) {
  int dots = 0;
  for (const char letter : text) {
    if (letter == '\n') {
      ++place.line;
      dots = 0;
    }
    if (letter == '.' && ++dots > kMostDotsInLine) place.fail("this key nests too deeply.");
  }
}

}  // namespace

Setting parse_settings(std::string_view text, std::string_view file_name, int first_line) {
  Setting place{.file = std::make_shared<const std::string>(file_name), .line = first_line};
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) place.fail("it is in UTF-16. Save it as UTF-8.");
  refuse_deep_keys(text, place);
  try {
    return convert(toml::parse(text), "", place);
  } catch (const toml::parse_error& error) {
    place.line = line_of(error.source(), place);
    place.fail(cat("this is not TOML. ", error.description(), "."));
  }
}

}  // namespace onnxfit
