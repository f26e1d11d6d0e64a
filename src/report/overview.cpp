#include "report/overview.h"

#include <algorithm>
#include <map>
#include <set>

#include "report/causes.h"
#include "report/narrative.h"
#include "report/ranking.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

using Kind = Block::Kind;
using Verified = Verification::Status;
using Names = std::vector<std::string>;

/// With more targets than this, only the tables are printed.
constexpr std::size_t kMostDetailedTargets = 3;
/// With more models than this, those that the table says all about get no section.
constexpr std::size_t kMostDetailedModels = 10;
/// With more targets than this, each gets a row and not a column.
constexpr std::size_t kMostColumns = 6;

/// In the order of the report.
Names distinct(const Report& report, std::string ModelReport::* field) {
  Names names;
  std::set<std::string_view> seen;
  for (const ModelReport& model : report.models) {
    if (seen.insert(model.*field).second) names.push_back(model.*field);
  }
  return names;
}

std::string plain_outcome(Command command, const ModelReport& model) {
  if (is_error(model.status)) return "error";
  if (model.status == Status::Fits) return command == Command::Convert && model.after ? "converted" : "fits";
  if (model.status == Status::Fixable) return "fits after convert";
  if (model.status == Status::DoesNotFit) return "does not fit";
  return model.verification.status == Verified::Failed ? "numbers differ" : "not verified";
}

Block::Cell outcome(const Report& report, const ModelReport& model) {
  if (!model.failed_on.empty()) return {"fails on " + first_few(model.failed_on), Tone::Bad};
  const std::string text = plain_outcome(report.command, model);
  const int code = exit_code(report, model);
  if (!model.known_not_to_fit || code > 1) return {text, tone_of(model.status)};
  return code == 0 ? Block::Cell{text + ", as known", Tone::Caution} : Block::Cell{text + ", unexpectedly", Tone::Bad};
}

/// The gist, for a table.
std::string remark(Command command, const ModelReport& model) {
  if (is_error(model.status)) return model.error;
  if (command == Command::Convert && model.status != Status::DoesNotFit) {
    return model.after ? numbers(model) + conditions(model) : "unchanged";
  }
  std::vector<std::string> subjects;
  for (const Cause& cause : causes(model.blockers)) {
    if (cause.first().fixable && model.status == Status::DoesNotFit) break;
    const std::string name = cause.first().op.empty() ? cause.first().code : subject(cause);
    if (std::ranges::find(subjects, name) == subjects.end()) subjects.push_back(name);
  }
  const bool option_helps = std::ranges::find(model.next_steps, "options", &Step::code) != model.next_steps.end();
  return cat(first_few(subjects), model.status == Status::Fixable ? conditions(model) : "",
             option_helps && model.status == Status::DoesNotFit ? "; fits with other options" : "");
}

/// A row for each entry.
Block listing(const Report& report, bool several_models, bool several_targets) {
  Block table{Kind::Table};
  const auto add_row = [&](const std::string& path, const std::string& target, Block::Cell result,
                           const std::string& evidence, const std::string& remark) {
    auto& row = table.rows.emplace_back();
    if (several_models) row.push_back({path});
    if (several_targets) row.push_back({target});
    row.insert(row.end(), {std::move(result), {evidence}, {remark}});
  };
  add_row("model", "target", {"result"}, "evidence", "remarks");
  for (const ModelReport& model : report.models) {
    add_row(model.path, model.target, outcome(report, model), model.evidence, remark(report.command, model));
  }
  return table;
}

/// What a bare "converted" or "fits after convert" would keep quiet about.
std::string caveats(const ModelReport& model) {
  if (model.status != Status::Fits && model.status != Status::Fixable) return "";
  const bool unverified = !model.output.empty() && model.after && model.verification.status != Verified::Passed;
  return conditions(model) + (unverified ? ", " + numbers(model) : "");
}

/// A row for each model and a column for each target. None if that would put two entries in one cell.
std::optional<Block> matrix(const Report& report, const Names& targets) {
  Block table{.kind = Kind::Table, .rows = {{{"model"}}}};
  for (const std::string& target : targets) table.rows.front().push_back({target});
  std::map<std::string_view, std::size_t> rows;
  for (const ModelReport& model : report.models) {
    const auto [row, is_new] = rows.try_emplace(model.path, table.rows.size());
    if (is_new) table.rows.emplace_back(targets.size() + 1, Block::Cell{"-"}).front() = {model.path};
    const auto column = 1 + (std::ranges::find(targets, model.target) - targets.begin());
    table.rows.front()[column].text = cat(model.target, " (", model.evidence, ")");
    Block::Cell& cell = table.rows[row->second][column];
    if (cell.tone != Tone::Plain) return std::nullopt;
    cell = outcome(report, model);
    cell.text += caveats(model);
  }
  return table;
}

/// "3 models for onnxjs: error (1), fits (2)"
Block summary(const Report& report, const Names& paths, const Names& targets) {
  const auto named = [](const Names& names, std::string_view noun) {
    return names.size() == 1 ? names.front() : counted(names.size(), noun);
  };
  std::map<std::string, int> counts;
  for (const ModelReport& model : report.models) ++counts[outcome(report, model).text];
  Names parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(cat(name, " (", count, ")"));
  return {.kind = Kind::Heading,
          .text = cat(named(paths, "model"), " for ", named(targets, "target"), ": ", join(parts)),
          .tone = exit_code(report) == 0 ? Tone::Good : Tone::Bad};
}

void add_tables(const Report& report, const Names& paths, const Names& targets, Page& page) {
  const bool several_models = paths.size() > 1;
  const bool several_targets = targets.size() > 1;
  std::optional<Block> table;
  if (several_models && several_targets && targets.size() <= kMostColumns) table = matrix(report, targets);
  page.push_back(summary(report, paths, targets));
  page.push_back(table ? std::move(*table) : listing(report, several_models, several_targets));
  if (several_models) add_ranking(report, several_targets, page);
}

bool needs_no_attention(const Report& report, const ModelReport& model) {
  const bool unremarkable = model.assumptions.empty() && model.warnings.empty() && model.interface_changes.empty();
  return exit_code(report, model) == 0 && (unremarkable || model.known_not_to_fit);
}

/// Keeps the first of each note.
void drop_repeated_notes(Page& page) {
  std::set<std::string> seen;
  std::erase_if(page, [&](const Block& block) { return block.label == "note" && !seen.insert(block.text).second; });
}

}  // namespace

Page overview(const Report& report, Summary place) {
  if (report.models.empty()) return {{Kind::Paragraph, "No model falls to this shard."}};
  const Names paths = distinct(report, &ModelReport::path);
  const Names targets = distinct(report, &ModelReport::target);
  Page page;
  if (report.models.size() > 1 && place == Summary::First) add_tables(report, paths, targets, page);
  const bool detailed = targets.size() <= kMostDetailedTargets;
  for (const ModelReport& model : report.models) {
    if (!detailed || (paths.size() > kMostDetailedModels && needs_no_attention(report, model))) continue;
    std::ranges::move(narrate(report.command, model), std::back_inserter(page));
  }
  if (report.models.size() > 1 && place == Summary::Last) add_tables(report, paths, targets, page);
  if (!detailed) {
    page.push_back({Kind::Paragraph, "For the reasons, the warnings and what to do next, check one target at a time."});
  }
  drop_repeated_notes(page);
  return page;
}

}  // namespace onnxfit
