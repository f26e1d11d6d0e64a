#include "options/value_option.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "io/file.h"
#include "io/naming.h"
#include "io/npy.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

/// One number may not fill more, since the tensor is held in memory.
constexpr std::int64_t kMostFilled = std::int64_t{1} << 26;

[[noreturn]] void refuse_value(const NamedValue& value, std::string_view why) {
  throw InputError(cat("--value ", quote(to_text(value)), ": ", why));
}

template <typename Number>
std::optional<Number> read_whole_word(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

/// One element, in the first of int64, uint64 and double that holds it. Null if it is no number.
TensorPtr read_number(std::string_view word) {
  if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
  if (const auto whole = read_whole_word<std::int64_t>(word)) return Tensor::of_ints(DataType::Int64, {}, {*whole});
  if (const auto large = read_whole_word<std::uint64_t>(word)) {
    return Tensor::of_ints(DataType::UInt64, {}, {static_cast<std::int64_t>(*large)});
  }
  const auto real = read_whole_word<double>(word);
  return real ? Tensor::of_reals(DataType::Double, {}, {*real}) : nullptr;
}

/// Floats may round. Nothing else may change.
TensorPtr in_type(const NamedValue& value, const Tensor& given, DataType type) {
  if (!is_plain(given.type()) || !is_plain(type)) {
    refuse_value(value, cat("numbers cannot be given for an input of type ", type));
  }
  TensorPtr result = given.cast(type);
  for (std::int64_t i = 0; i < given.size(); ++i) {
    const double number = given.real(i);
    const bool is_held =
        is_float(type) ? std::isfinite(number) == std::isfinite(result->real(i)) : number == result->real(i);
    if (!is_held) refuse_value(value, cat("the input's type, ", type, ", cannot hold ", number));
  }
  return result;
}

/// The sizes of an input that has `count` elements.
Ints sizes_for(const NamedValue& value, const Facts& input, std::int64_t count) {
  if (!input.shape) refuse_value(value, "the input declares no shape; give one with --shape, or use a .npy file");
  Ints sizes;
  for (const Dim& size : *input.shape) sizes.push_back(size.value().value_or(1));
  const std::int64_t fixed = element_count(sizes).value_or(kMostFilled + 1);
  const auto is_dynamic = [](const Dim& size) { return !size.is_static(); };
  const auto open = std::ranges::count_if(*input.shape, is_dynamic);
  if (count == fixed || (open == 0 && count == 1 && fixed <= kMostFilled)) return sizes;
  if (open == 1 && fixed > 0 && count % fixed == 0) {
    sizes[std::ranges::find_if(*input.shape, is_dynamic) - input.shape->begin()] = count / fixed;
    return sizes;
  }
  refuse_value(value, cat("the input is ", input, ", and ", counted(count, "number"),
                          open == 0 ? " cannot fill that" : " cannot tell its sizes; fix them with --shape"));
}

TensorPtr from_words(const NamedValue& value, const Facts& input) {
  std::vector<std::string> words = absl::StrSplit(value.spelling, ',');
  const Ints sizes = sizes_for(value, input, std::ssize(words));
  const std::int64_t count = element_count(sizes).value();
  if (input.type == DataType::String) {
    words.resize(count, std::string(words.front()));
    return Tensor::of_strings(sizes, std::move(words));
  }
  std::string once;
  for (const std::string& word : words) {
    const TensorPtr number = read_number(trimmed(word));
    if (!number) refuse_value(value, cat(quote(word), " is not a number, true or false"));
    once += in_type(value, *number, input.type)->bytes();
  }
  std::string bytes;
  for (std::int64_t filled = 0; filled < count; filled += std::ssize(words)) bytes += once;
  return Tensor::of_bytes(input.type, sizes, std::move(bytes));
}

}  // namespace

std::size_t path_start(std::string_view text) {
  const std::size_t mark = text.find("=@");
  return mark == std::string_view::npos ? mark : mark + 2;
}

NamedValue parse_value(std::string_view text) {
  constexpr std::size_t kAbsent = std::string_view::npos;
  const std::size_t path = path_start(text);
  const std::size_t equals = path == kAbsent ? text.rfind('=') : path - 2;
  std::string_view name = trimmed(text.substr(0, equals));
  if (name.size() > 1 && (name.front() == '\'' || name.front() == '"') && name.back() == name.front()) {
    name = name.substr(1, name.size() - 2);
  }
  if (equals == kAbsent || name.empty() || equals + 1 == text.size() || path == text.size()) {
    throw InputError(cat("--value ", quote(text), ": expected NAME=V[,V...] or NAME=@FILE.npy, as in sr=16000"));
  }
  NamedValue value{std::string(name), std::string(text.substr(equals + 1))};
  if (path != kAbsent) {
    const std::string file(text.substr(path));
    value.array = in_file(cat("--value: ", file), [&] { return parse_npy(read_whole(file)); });
  }
  return value;
}

std::string to_text(const NamedValue& value) { return cat(value.name, "=", value.spelling); }

NamedValue spell_value(const std::string& name, const Tensor& tensor) {
  std::vector<std::string> words;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    // The shortest digits of a double would spell the float 0.1 as 0.10000000149011612.
    std::string word(32, '\0');
    char* const first = word.data();
    char* const last = first + word.size();
    const std::to_chars_result end = !is_float(tensor.type()) ? std::to_chars(first, last, tensor.integer(i))
                                     : tensor.type() == DataType::Double
                                         ? std::to_chars(first, last, tensor.real(i))
                                         : std::to_chars(first, last, static_cast<float>(tensor.real(i)));
    words.emplace_back(first, end.ptr);
  }
  return {name, join(words, ",")};
}

TensorPtr tensor_for(const NamedValue& value, const Facts& input) {
  if (input.container != Container::Tensor) refuse_value(value, "only an input that is a tensor can be fixed");
  if (!value.array) return from_words(value, input);
  const Ints& sizes = value.array->dims();
  const auto suits = [](const Dim& declared, std::int64_t size) { return declared.value().value_or(size) == size; };
  if (input.shape && !std::ranges::equal(*input.shape, sizes, suits)) {
    refuse_value(value, cat("the file holds sizes ", sizes, ", and the input is ", input));
  }
  return value.array->type() == input.type ? value.array : in_type(value, *value.array, input.type);
}

}  // namespace onnxfit
