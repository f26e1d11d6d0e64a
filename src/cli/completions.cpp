#include "cli/completions.h"

#include <CLI/CLI.hpp>

#include "passes/rules.h"
#include "support/text.h"
#include "target/target.h"

namespace onnxfit {
namespace {

struct Candidate {
  std::string word;
  std::string description;
};
using Candidates = std::vector<Candidate>;

/// The values that can be listed, going by what the help calls them.
Candidates values(const CLI::Option& option) {
  const std::string kind = option.get_positional() ? option.get_name() : option.get_option_text();
  Candidates found;
  if (kind == "TARGET") {
    for (const std::string& name : builtin_targets()) found.push_back({name});
  } else if (kind == "RULE") {
    for (const Rule* rule : all_rules()) found.push_back({to_text(rule->name), to_text(rule->summary)});
  } else if (const std::string type = option.get_type_name(); type.ends_with('}')) {
    // CLI11 shows a set of choices only in the type's name: TEXT:{a,b}.
    const std::size_t first = type.find('{') + 1;
    for (const std::string& choice : split(type.substr(first, type.size() - 1 - first), ',')) found.push_back({choice});
  }
  return found;
}

Candidates options(const CLI::App& command) {
  Candidates found;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) found.push_back({"--" + name, option->get_description()});
  }
  return found;
}

Candidates operands(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) return values(*option);
  }
  Candidates found;
  for (const CLI::App* each : command.get_subcommands({})) found.push_back({each->get_name(), each->get_description()});
  return found;
}

const CLI::Option* option_with_value(const CLI::App& command, const std::string& word) {
  const CLI::Option* option = word.starts_with('-') ? command.get_option_no_throw(word) : nullptr;
  return option && option->get_items_expected_max() > 0 ? option : nullptr;
}

/// Those that match `typed`. Its first `kept` characters are settled, and go before each.
std::string matching(const Candidates& candidates, const std::string& typed, std::size_t kept = 0) {
  std::string lines;
  for (const auto& [word, description] : candidates) {
    if (!word.starts_with(typed.substr(kept))) continue;
    lines += cat(typed.substr(0, kept), word, description.empty() ? "" : "\t", description, "\n");
  }
  return lines;
}

}  // namespace

std::string completions(const CLI::App& app, const std::vector<std::string>& words) {
  const std::string& typed = words.back();
  const CLI::App* command = words.size() == 1 ? &app : app.get_subcommand_no_throw(words.front());
  if (!command) return "";

  const CLI::Option* option = words.size() > 2 ? option_with_value(*command, words[words.size() - 2]) : nullptr;
  if (const std::size_t sign = typed.find('='); !option && sign != std::string::npos) {
    option = option_with_value(*command, typed.substr(0, sign));
  }
  // In --target=a,b only the last item is open.
  if (option) return matching(values(*option), typed, typed.find_last_of("=,") + 1);
  return matching(typed.starts_with('-') ? options(*command) : operands(*command), typed);
}

}  // namespace onnxfit
