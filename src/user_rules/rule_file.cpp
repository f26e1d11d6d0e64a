#include "user_rules/rule_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "io/file.h"
#include "io/naming.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "support/text.h"
#include "target/condition/condition.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostRuleFileBytes = 1 << 20;
constexpr std::size_t kLongestRuleName = 64;

bool starts_function(std::string_view line) {
  return trimmed(line, " \t").starts_with('<') || line.find("=>") < line.find_first_of("#\"'");
}

/// How much of the text comes before the next function.
std::size_t length_of_keys(std::string_view text) {
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    if (starts_function(line)) return start + line.find_first_not_of(" \t");
    start += line.size() + 1;
  }
  return text.size();
}

std::string read_rule_name(const Setting& name) {
  const auto is_fit = [](char letter) { return absl::ascii_isalnum(letter) || letter == '-' || letter == '_'; };
  if (name.as_text().empty() || name.text.size() > kLongestRuleName || !std::ranges::all_of(name.text, is_fit))
    name.fail(cat("a rule's name is up to ", kLongestRuleName, " letters, digits, dashes and underscores."));
  return name.text;
}

Condition read_when(const Setting& when, const WrittenFunction& function) {
  Condition condition = parse_condition(when, true);
  const bool is_standard = op_exists(function.op);
  std::vector<std::string> known = is_standard ? attribute_names(function.op) : function.attributes;
  if (function.opset > 0)
    std::erase_if(known,
                  [&](const auto& name) { return !find_signature(function.op, function.opset)->attribute(name); });
  const auto check = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (std::ranges::count(known, name) > 0) continue;
      when.fail_unknown("attribute", name, known, is_standard ? "" : "List it after the function's name.");
    }
  };
  check(condition.attributes);
  std::ranges::copy(input_names(function.op), std::back_inserter(known));
  check(condition.parameters);
  return condition;
}

WrittenRule read_rule(const Setting& keys, WrittenFunction function) {
  WrittenRule rule{std::move(function)};
  if (const Setting* name = keys.find("name")) rule.name = read_rule_name(*name);
  if (const Setting* when = keys.find("when")) {
    rule.when = std::make_shared<const Condition>(read_when(*when, rule.function));
    rule.when_text = when->text;
  }
  if (const Setting* kind = keys.find("class")) {
    constexpr std::array kClasses = {Fidelity::Exact, Fidelity::Rounding, Fidelity::Approximate};
    rule.fidelity = kClasses[kind->as_choice({"exact", "rounding", "approximate"})];
  }
  if (const Setting* assumes = keys.find("assumes")) {
    rule.assumes = assumes->as_text();
    if (rule.assumes.empty()) assumes->fail("assumes is empty. Say what must hold, or leave it out.");
    if (rule.fidelity != Fidelity::Approximate) rule.fidelity = Fidelity::Conditional;
  }
  return rule;
}

class RuleFileReader {
 public:
  explicit RuleFileReader(const std::string& path)
      : text_(in_file(path, [&] { return read_whole(path, kMostRuleFileBytes); })),
        place_{.file = std::make_shared<const std::string>(path), .line = 1} {
    if (text_.find('\0') != std::string::npos) place_.fail("it is in UTF-16, or is no text. Save the rules as UTF-8.");
    absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text_);
    rest_ = text_;
    if (constexpr std::string_view kMark = "\xef\xbb\xbf"; rest_.starts_with(kMark)) rest_.remove_prefix(kMark.size());
  }

  std::vector<WrittenRule> read() {
    std::vector<WrittenRule> rules;
    Setting keys = take_keys();
    if (!keys.find("format")) keys.fail("a file of rules starts with the line: format = 1");
    for (; !rest_.empty(); keys = take_keys()) {
      advance(rules.emplace_back(read_rule(keys, read_function(rest_, place_))).function.text.size());
    }
    for (const Setting& key : keys.items) {
      if (key.key != "format") key.fail(cat("no function follows ", key.key, ". A rule's keys go above its function."));
    }
    return rules;
  }

 private:
  Setting take_keys() {
    const std::size_t length = length_of_keys(rest_);
    Setting keys = parse_settings(rest_.substr(0, length), *place_.file, place_.line);
    advance(length);
    // It may recur, so that files can be joined end to end.
    if (const Setting* format = keys.find("format"); format && format->text != "1")
      format->fail("this onnxfit reads rules of format = 1 only. A newer one may read this file.");
    keys.expect_keys({"format", "name", "when", "class", "assumes"});
    return keys;
  }

  void advance(std::size_t length) {
    place_.line += static_cast<int>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }

  std::string text_;
  std::string_view rest_;
  Setting place_;  // Where `rest_` starts.
};

}  // namespace

std::vector<WrittenRule> read_rule_file(const std::string& path) { return RuleFileReader(path).read(); }

}  // namespace onnxfit
