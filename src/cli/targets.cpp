#include <map>

#include "cli/commands.h"
#include "cli/console.h"
#include "report/formats.h"
#include "report/page.h"
#include "support/text.h"
#include "target/target.h"

namespace onnxfit {
namespace {

using Kind = Block::Kind;

Record record(const TargetInfo& target) {
  return {{"name", target.name},         {"family", target.family},
          {"version", target.version},   {"description", target.description},
          {"evidence", target.evidence}, {"sources", target.sources}};
}

/// A line for each family, described by its newest version, with its names by the evidence for them.
Page listing(const std::vector<TargetInfo>& targets) {
  Page page = {{Kind::Heading, counted(targets.size(), "built-in target")}};
  std::map<std::string, std::vector<std::string>> names;
  for (auto target = targets.begin(); target != targets.end(); ++target) {
    names[target->evidence_phrase].push_back(target->name);
    const auto next = target + 1;
    if (next != targets.end() && !target->family.empty() && next->family == target->family) continue;
    const bool alone = target->family.empty();
    std::string text = target->description;
    for (const auto& [evidence, alike] : names) text += cat(alone ? "" : ". " + join(alike), " (", evidence, ")");
    page.push_back({Kind::Field, text, alone ? target->name : target->family + "-*"});
    names.clear();
  }
  page.push_back({Kind::Paragraph,
                  "Names such as trt-8.2, TensorRT-8.2.1.8, ort-1.16.3, jetpack-4.6, deepstream-7.1 and ngc-24.08 work "
                  "too, and so does the path "
                  "of a file of your own. `onnxfit targets NAME` prints one to copy and edit."});
  return page;
}

std::string table(const Target& target, Format format) {
  if (format == Format::Json) {
    Record facts = record(target.info());
    facts.emplace_back("toml", target.to_toml());
    return as_json({facts});
  }
  return format == Format::Markdown ? cat("```toml\n", target.to_toml(), "```\n") : target.to_toml();
}

}  // namespace

int run_targets(const Arguments& arguments) {
  if (!arguments.name.empty()) {
    const Target target = Target::find(arguments.name);
    if (!target.info().resolution.empty()) log_progress(target.info().resolution);
    if (!target.info().warning.empty()) log_warning(target.info().warning);
    print(table(target, arguments.format));
    return 0;
  }
  std::vector<TargetInfo> targets;
  std::vector<Record> records;
  for (const std::string& name : builtin_targets())
    records.push_back(record(targets.emplace_back(Target::find(name).info())));
  if (arguments.format == Format::Json) {
    print(as_json(records));
  } else {
    print(arguments.format == Format::Markdown ? as_markdown(listing(targets))
                                               : as_text(listing(targets), terminal_style()));
  }
  return 0;
}

}  // namespace onnxfit
