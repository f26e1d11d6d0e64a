#include "cli/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "onnxfit/error.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr int kMostShards = 100'000;

/// None unless all of the text is the number.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

template <typename Integer>
Integer parse_whole_number(std::string_view option, const std::string& text, std::string_view example) {
  if (const std::optional<Integer> number = number_in<Integer>(text)) return *number;
  throw InputError(cat(option, " ", quote(text), ": give a whole number such as ", example));
}

}  // namespace

int parse_opset(const std::string& text) { return parse_whole_number<int>("--opset", text, "13"); }

std::int64_t parse_max_rows(const std::string& text) {
  return parse_whole_number<std::int64_t>("--max-rows", text, "300");
}

std::uint64_t parse_seed(const std::string& text) { return parse_whole_number<std::uint64_t>("--seed", text, "7"); }

double parse_tolerance(std::string_view option, const std::string& text) {
  if (const std::optional<double> number = number_in<double>(text)) return *number;
  throw InputError(cat(option, " ", quote(text), ": give a number with a decimal point, such as 0.01 or 1e-2"));
}

int parse_jobs(const std::string& text) {
  const int jobs = number_in<int>(text).value_or(0);
  if (jobs < 1)
    throw InputError(cat("--jobs ", text, ": give a whole number from 1 up, or leave it out for all cores"));
  return jobs;
}

double parse_timeout(const std::string& text) {
  const double seconds = number_in<double>(text).value_or(0);
  if (seconds > 0 && std::isfinite(seconds)) return seconds;
  throw InputError(cat("--timeout ", text, ": give a number of seconds above 0, or leave it out for no limit"));
}

Shard parse_shard(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const Shard shard{number_in<int>(text.substr(0, slash)).value_or(0),
                    number_in<int>(text.substr(std::min(slash + 1, text.size()))).value_or(0)};
  if (shard.count > kMostShards) throw InputError(cat("--shard ", text, ": there can be ", kMostShards, " at most"));
  if (shard.index >= 1 && shard.index <= shard.count) return shard;
  throw InputError(cat("--shard ", text, ": write it as I/N, with I from 1 to N, as in 2/8"));
}

}  // namespace onnxfit
