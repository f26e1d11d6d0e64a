#include "zoo/choices.h"

#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "options/validate.h"
#include "options/value_option.h"
#include "support/text.h"
#include "target/file/catalog.h"
#include "target/target.h"
#include "user_rules/rule_file.h"

namespace onnxfit {
namespace {

using Texts = std::vector<std::string>;

template <typename Value>
struct Key {
  const char* name;
  Value Options::* field;
};

constexpr auto kLists = std::to_array<Key<Texts>>({
    {"shape", &Options::shapes},
    {"dim", &Options::dims},
    {"value", &Options::values},
    {"fail_on", &Options::fail_on},
    {"allow_op", &Options::allow_ops},
    {"deny_op", &Options::deny_ops},
    {"disable_rule", &Options::disabled_rules},
    {"rules", &Options::rules},
    {"tensor", &Options::tensors},
    {"inputs", &Options::inputs},
    {"outputs", &Options::outputs},
});

constexpr auto kFlags = std::to_array<Key<bool>>({
    {"allow_retype", &Options::allow_retype},
    {"pad_outputs", &Options::pad_outputs},
    {"exact", &Options::exact},
    {"simplify", &Options::simplify},
    {"dequantize", &Options::dequantize},
    {"assume_known_opset", &Options::assume_known_opset},
    {"partial", &Options::partial},
});

Texts texts(const Setting& setting) {
  Texts all;
  for (const Setting& item : setting.as_list()) all.push_back(item.as_text());
  return all;
}

template <typename Integer>
Integer whole_number(const Setting& setting) {
  Integer number = 0;
  const char* end = setting.text.data() + setting.text.size();
  const auto [stop, error] = std::from_chars(setting.text.data(), end, number);
  if (setting.kind != Setting::Kind::Number || error != std::errc() || stop != end || setting.number < 0) {
    setting.fail(cat(setting.key, " must be a whole number from 0 up, without quotes."));
  }
  return number;
}

double amount(const Setting& setting) {
  if (setting.kind != Setting::Kind::Number || !std::isfinite(setting.number) || setting.number < 0) {
    setting.fail(cat(setting.key, " must be a number from 0 up, without quotes."));
  }
  return setting.number;
}

Texts targets(const Setting& setting) {
  Texts all;
  for (const Setting& item : setting.as_list()) {
    for (std::string& target : targets_in(item, item.as_text())) all.push_back(std::move(target));
  }
  return all;
}

void choose_rewriting(const Setting& table, Options& options) {
  for (const auto& [name, field] : kLists) {
    const Setting* list = table.find(name);
    if (!list) continue;
    Options alone;
    alone.*field = texts(*list);
    for (std::string& value : alone.values) {
      const std::size_t path = path_start(value);
      if (path < value.size()) value = value.substr(0, path) + path_in(*list, value.substr(path));
    }
    for (std::string& file : alone.rules) {
      file = path_in(*list, file);
      at_line(*list, [&] { return read_rule_file(file); });
    }
    options.*field = alone.*field;
    at_line(*list, [&] { validate(alone); });
  }
  for (const auto& [name, field] : kFlags) {
    if (const Setting* flag = table.find(name)) options.*field = flag->as_flag();
  }
  if (const Setting* opset = table.find("opset")) options.opset = whole_number<int>(*opset);
  if (const Setting* precision = table.find("precision")) {
    options.precision = precision->as_text();
    at_line(*precision, [&] { validate(Options{.precision = options.precision}); });
  }
  if (const Setting* rows = table.find("max_rows")) {
    options.max_rows = whole_number<std::int64_t>(*rows);
    at_line(*rows, [&] { validate(Options{.max_rows = options.max_rows}); });
  }
}

void choose_verification(const Setting& table, Options& options) {
  VerifyOptions& verification = options.verification;
  if (const Setting* data = table.find("data")) verification.data = path_in(*data, data->as_text());
  if (const Setting* rtol = table.find("rtol")) verification.rtol = amount(*rtol);
  if (const Setting* atol = table.find("atol")) verification.atol = amount(*atol);
  if (const Setting* seed = table.find("seed")) verification.seed = whole_number<std::uint64_t>(*seed);
  const Setting* required = table.find("require_verified");
  if (required) verification.required = required->as_flag();
  const bool insists = (table.find("data") && options.precision.empty()) || (required && verification.required);
  options.verify = options.verify || insists;
  if (const Setting* verify = table.find("verify")) {
    options.verify = verify->as_flag();
    if (insists && !options.verify) verify->fail("verify = false contradicts data and require_verified.");
  }
}

}  // namespace

Texts choice_keys() {
  Texts keys = {"target", "known_not_to_fit", "timeout", "opset", "max_rows",
                "verify", "require_verified", "data",    "rtol",  "atol",
                "seed",   "precision"};
  for (const auto& key : kLists) keys.emplace_back(key.name);
  for (const auto& key : kFlags) keys.emplace_back(key.name);
  return keys;
}

void choose(const Setting& table, Choices& choices) {
  choose_rewriting(table, choices.options);
  choose_verification(table, choices.options);
  if (const Setting* target = table.find("target")) choices.targets = targets(*target);
  if (const Setting* timeout = table.find("timeout")) {
    choices.timeout = amount(*timeout);
    if (choices.timeout == 0) timeout->fail("timeout must be more than 0 seconds.");
  }
  if (const Setting* mark = table.find("known_not_to_fit")) {
    const bool is_flag = mark->kind == Setting::Kind::Flag;
    choices.fits_none = is_flag && mark->as_flag();
    choices.does_not_fit = is_flag ? Texts() : targets(*mark);
  }
}

void overrule(const Options& given, Choices& choices) {
  if (!given.target.empty()) choices.targets = expand_targets(given.target);
  Options& options = choices.options;
  for (const auto& [name, field] : kLists) {
    (options.*field).insert((options.*field).end(), (given.*field).begin(), (given.*field).end());
  }
  for (const auto& [name, field] : kFlags) options.*field = options.*field || given.*field;
  if (given.opset) options.opset = given.opset;
  if (given.max_rows) options.max_rows = given.max_rows;
  if (!given.precision.empty()) options.precision = given.precision;
  options.draw = given.draw;

  VerifyOptions& verification = options.verification;
  const VerifyOptions& asked = given.verification;
  if (!asked.data.empty()) verification.data = asked.data;
  if (asked.rtol) verification.rtol = asked.rtol;
  if (asked.atol) verification.atol = asked.atol;
  if (asked.seed != 0) verification.seed = asked.seed;
  verification.required = verification.required || asked.required;
  options.verify = given.verify && (options.verify || asked.required || !asked.data.empty());
  // --precision measures on the data, whether or not the result is verified.
  if (!options.verify)
    verification = options.precision.empty() ? VerifyOptions{} : VerifyOptions{verification.data, verification.rtol};
}

Texts targets_in(const Setting& place, const std::string& spelling) {
  Texts all = at_line(place, [&] { return expand_targets(spelling); });
  for (std::string& target : all) {
    if (looks_like_path(target)) target = path_in(place, target);
  }
  return all;
}

std::string path_in(const Setting& place, const std::string& path) {
  namespace fs = std::filesystem;
  if (path.empty() || path.find('\0') != std::string::npos) place.fail(cat(toml_key(place.key), " must be a path."));
  return fs::path(*place.file).parent_path() / path;
}

}  // namespace onnxfit
