#include "passes/rules.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "options/rule_names.h"
#include "options/validate.h"
#include "report/formats.h"
#include "report/page.h"
#include "support/text.h"
#include "user_rules/user_rules.h"

namespace onnxfit {
namespace {

using Kind = Block::Kind;

constexpr std::string_view kIntroduction = R"(# Rules

A rule replaces what a target refuses with ops that it takes. It is applied only where it is needed, and what it emits
is rewritten in turn. Some rules [simplify](simplify.md) a model that fits.
`onnxfit rules NAME` prints one entry of this page, and `--disable-rule NAME` does without a rule.
The page is the output of `onnxfit rules --format markdown`: to change it, edit a rule's description under `passes/`.

| Class | The result is | With `--exact` |
|---|---|---|
| exact | the same for every input | used |
| rounding | the same maths, rounded differently | used |
| repair | the evident intent of an invalid model | used |
| approximate | within the error bound that its entry gives | not used |
| conditional | the same under an assumption, which the report states | not used |

| Rule | Class | What it does |
|---|---|---|
)";

std::string details(const Rule& rule) {
  const std::size_t first = rule.details.find_first_not_of('\n');
  if (first == std::string_view::npos) return "";
  return cat("\n", rule.details.substr(first, rule.details.find_last_not_of(" \n") + 1 - first), "\n");
}

std::string ops(const Rule& rule) {
  const std::string start = rule.edit         ? "the whole model"
                            : rule.ops.is_any ? "any op"
                                              : join(split(rule.ops.text, ' '));
  return cat(start, rule.stage == Stage::Simplify ? ", to simplify" : rule.simplifies ? ", also to simplify" : "");
}

std::string section(const Rule& rule) {
  return cat("## ", rule.name, "\n\n", rule.summary, "\n\nClass: ", rule.fidelity, ". Applies to: ", ops(rule), ".\n",
             details(rule));
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char letter : text) cell += letter == '|' ? "\\|" : to_text(letter);
  return cell;
}

std::string manual(const RuleBook& rules) {
  std::string page(kIntroduction);
  for (const Rule* rule : rules) {
    page += cat("| [", rule->name, "](#", rule->name, ") | ", rule->fidelity, " | ", table_cell(rule->summary), " |\n");
  }
  for (const Rule* rule : rules) page += "\n" + section(*rule);
  return page;
}

std::string explanation(const Rule& rule) {
  const Page page = {{Kind::Heading, cat(rule.name, ": ", rule.summary)},
                     {Kind::Field, to_text(rule.fidelity), "class"},
                     {Kind::Field, ops(rule), "applies to"}};
  return as_text(page, terminal_style()) + details(rule);
}

std::string listing(const RuleBook& rules) {
  Block table{.kind = Kind::Table, .rows = {{{"rule"}, {"class"}, {"what it does"}}}};
  for (const Rule* rule : rules) {
    const Tone tone = rule->fidelity >= Fidelity::Approximate ? Tone::Caution : Tone::Plain;
    table.rows.push_back({{to_text(rule->name)}, {to_text(rule->fidelity), tone}, {to_text(rule->summary)}});
  }
  return as_text({table, {Kind::Paragraph, "`onnxfit rules NAME` explains one."}}, terminal_style());
}

std::string records(const RuleBook& rules) {
  std::vector<Record> all;
  for (const Rule* rule : rules) {
    all.push_back({{"name", to_text(rule->name)},
                   {"class", to_text(rule->fidelity)},
                   {"ops", split(rule->ops.text, ' ')},
                   {"summary", to_text(rule->summary)},
                   {"details", to_text(rule->details)}});
  }
  return as_json(all);
}

}  // namespace

int run_rules(const Arguments& arguments) {
  const bool one = !arguments.name.empty();
  validate(arguments.options);
  const UserRules own(arguments.options.rules);
  RuleBook rules = own.ahead_of(all_rules());
  if (one) rules = {&find_rule(arguments.name, rules)};
  std::ranges::sort(rules, {}, &Rule::name);
  if (arguments.format == Format::Json) {
    print(records(rules));
  } else if (arguments.format == Format::Markdown) {
    print(one ? section(*rules.front()) : manual(rules));
  } else {
    print(one ? explanation(*rules.front()) : listing(rules));
  }
  return 0;
}

}  // namespace onnxfit
