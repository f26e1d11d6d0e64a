#include "options/shape_option.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "graph/tensor.h"
#include "io/limits.h"
#include "onnxfit/error.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kSeparators = ", ";

bool is_quote(char letter) { return letter == '\'' || letter == '"'; }

std::string unquoted(std::string_view name) {
  const bool quoted = name.size() >= 2 && is_quote(name.front()) && name.back() == name.front();
  return std::string(quoted ? name.substr(1, name.size() - 2) : name);
}

std::optional<Dim> read_size(std::string_view word) {
  if (word == "-1" || word == "?") return Dim::unknown();
  std::int64_t size = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), size);
  if (error != std::errc() || end != word.end() || size < 0) return std::nullopt;
  return size;
}

std::optional<Dim> read_size_or_name(std::string_view word) {
  if (word.empty() || (!std::isalpha(static_cast<unsigned char>(word.front())) && word.front() != '_')) {
    return read_size(word);
  }
  return Dim::named(std::string(word));
}

std::optional<Shape> read_list(std::string_view text, char separator, std::optional<Dim> (*read)(std::string_view)) {
  Shape shape;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    const std::optional<Dim> size = read(trimmed(text.substr(start, end - start)));
    if (!size) return std::nullopt;
    shape.push_back(*size);
    start = end + 1;
  }
  return shape;
}

/// The sizes at the start of `text`, which it then loses. None unless a separator or the end comes after them.
std::optional<Shape> take_shape(std::string_view& text) {
  const auto word_end = [&](std::size_t from) { return std::min(text.find_first_of(", :", from), text.size()); };
  std::size_t end = 0;
  std::optional<Shape> shape;
  if (text.starts_with('[')) {
    end = text.find_first_of("]:");
    if (end == kNone || text[end] != ']') return std::nullopt;
    const std::string_view inside = trimmed(text.substr(1, end++ - 1));
    shape = inside.empty() ? Shape{} : read_list(inside, ',', read_size_or_name);
  } else {
    end = word_end(0);
    shape = text.substr(0, end) == "scalar" ? Shape{} : read_list(text.substr(0, end), 'x', read_size);
    // After a comma comes either another size or the next name, which may be a number too.
    for (bool by_commas = shape && shape->size() == 1; by_commas && text.substr(end).starts_with(',');) {
      const std::size_t start = std::min(text.find_first_not_of(' ', end + 1), text.size());
      const std::size_t next = word_end(start);
      const std::optional<Dim> size = read_size(text.substr(start, next - start));
      if (!size || text.substr(next).starts_with(':')) break;
      shape->push_back(*size);
      end = next;
    }
  }
  if (!shape || (end < text.size() && kSeparators.find(text[end]) == kNone)) return std::nullopt;
  text.remove_prefix(end);
  return shape;
}

/// The name runs up to the first colon that is followed by sizes and nothing else, which is the item's last.
std::optional<NamedShape> take_item(std::string_view& text) {
  const std::size_t closing = is_quote(text.front()) ? text.find(text.front(), 1) : 0;
  for (std::size_t colon = text.find(':', closing); colon != kNone; colon = text.find(':', colon + 1)) {
    std::string_view rest = text.substr(colon + 1);
    std::optional<Shape> shape = take_shape(rest);
    if (!shape || colon == 0) continue;
    NamedShape item{std::string(text.substr(0, colon)), std::move(*shape)};
    text = rest;
    return item;
  }
  return std::nullopt;
}

bool is_too_large(const Shape& shape) {
  Ints sizes;
  for (const Dim& dim : shape) sizes.push_back(std::max<std::int64_t>(dim.value().value_or(1), 1));
  return shape.size() > kMostRank || element_count(sizes).value_or(kMostElements + 1) > kMostElements;
}

[[noreturn]] void refuse(std::string_view option, std::string_view text, std::string_view why) {
  throw InputError(cat(option, " ", quote(text), ": ", why));
}

/// Names are left in their quotes.
std::vector<NamedShape> parse_items(std::string_view option, std::string_view text, std::string_view form) {
  std::vector<NamedShape> items;
  std::string_view rest = trimmed(text, kSeparators);
  do {
    std::optional<NamedShape> item = rest.empty() ? std::nullopt : take_item(rest);
    if (!item) refuse(option, text, cat("expected ", form));
    if (is_too_large(item->shape)) refuse(option, text, "no tensor can be that large");
    items.push_back(std::move(*item));
    rest = trimmed(rest, kSeparators);
  } while (!rest.empty());
  return items;
}

}  // namespace

std::vector<NamedShape> parse_shapes(std::string_view text) {
  std::vector<NamedShape> shapes = parse_items("--shape", text, "NAME:SIZES, as in x:1x3x224x224");
  for (NamedShape& named : shapes) {
    named.name = unquoted(named.name);
    if (std::ranges::any_of(named.shape, [](const Dim& dim) { return !dim.name().empty(); })) {
      refuse("--shape", text, "each size must be a number, or -1 to leave it as it is");
    }
  }
  return shapes;
}

std::vector<NamedSize> parse_sizes(std::string_view text) {
  constexpr std::string_view kForm = "expected NAME=SIZE, as in batch=1";
  std::vector<NamedSize> sizes;
  for (const std::string_view item : split(text, ',')) {
    const std::size_t equals = item.rfind('=');
    const std::optional<Dim> size = equals == kNone ? std::nullopt : read_size(trimmed(item.substr(equals + 1)));
    const std::string name = unquoted(trimmed(item.substr(0, equals)));
    if (!size || !size->is_static() || name.empty()) refuse("--dim", text, kForm);
    if (is_too_large({*size})) refuse("--dim", text, "no tensor can be that large");
    sizes.push_back({name, *size->value()});
  }
  if (sizes.empty()) refuse("--dim", text, kForm);
  return sizes;
}

std::vector<NamedTensor> parse_tensors(std::string_view text) {
  constexpr std::string_view kForm = "NAME:TYPE:SIZES, as in boxes:float:1x100x4 or boxes:float:[batch,100,4]";
  std::vector<NamedTensor> tensors;
  for (NamedShape& item : parse_items("--tensor", text, kForm)) {
    const std::size_t colon = item.name.rfind(':');
    if (colon == kNone || colon == 0) refuse("--tensor", text, cat("expected ", kForm));
    const std::string type_name = item.name.substr(colon + 1);
    const DataType type = parse_data_type(type_name).value_or(DataType::Undefined);
    if (type == DataType::Undefined) {
      refuse("--tensor", text, cat(quote(type_name), " is not an element type such as float, int32 or bool"));
    }
    tensors.push_back({unquoted(item.name.substr(0, colon)), type, std::move(item.shape)});
  }
  return tensors;
}

std::string to_text(const NamedShape& named) {
  const bool plain = named.name.find_first_of(":, ") == kNone;
  return cat(plain ? named.name : cat("'", named.name, "'"), ":",
             named.shape.empty() ? "scalar" : join(named.shape, "x"));
}

std::string to_text(const NamedSize& named) { return cat(named.name, "=", named.size); }

std::string to_text(const NamedTensor& named) {
  return cat("'", named.name, "':", named.type, ":[", join(named.shape, ","), "]");
}

}  // namespace onnxfit
