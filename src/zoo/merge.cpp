#include "zoo/merge.h"

#include <algorithm>
#include <map>

#include "io/file.h"
#include "io/naming.h"
#include "report/formats.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostReportBytes = std::int64_t{2} << 30;

struct Input : StoredReport {
  std::string path;
};

/// One run over a zoo: a whole report, or all of its shards.
using Run = std::vector<Input>;

void check_alike(const Input& first, const Input& other) {
  const auto refuse = [&](std::string_view difference) {
    throw InputError(cat(first.path, " and ", other.path, " cannot be merged: they come from ", difference));
  };
  if (other.report.command != first.report.command) refuse("different commands");
  if (other.report.fixable_passes != first.report.fixable_passes) refuse("runs with different --fail-on");
  if (other.report.tool_version != first.report.tool_version) refuse("different versions of onnxfit");
}

std::vector<Run> group(std::vector<Input> inputs) {
  std::vector<Run> runs;
  for (Input& input : inputs) {
    const auto same = std::ranges::find_if(runs, [&](const Run& run) {
      const std::optional<ShardLabel>& shard = run.front().shard;
      return shard && input.shard && shard->zoo == input.shard->zoo && shard->count == input.shard->count;
    });
    (same == runs.end() ? runs.emplace_back() : *same).push_back(std::move(input));
  }
  return runs;
}

void check_complete(const Run& run, bool among_others) {
  const int count = run.front().shard->count;
  std::map<int, const Input*> found;
  for (const Input& input : run) {
    if (input.shard->options != run.front().shard->options) {
      throw InputError(cat(run.front().path, " and ", input.path, " cannot be merged: they come from runs with ",
                           "different options or target files; run every shard with the same"));
    }
    const auto [first, is_new] = found.try_emplace(input.shard->index, &input);
    if (is_new) continue;
    throw InputError(cat(first->second->path, " and ", input.path, " are both shard ", input.shard->index, "/", count,
                         "; give each shard once"));
  }
  std::vector<std::string> missing;
  constexpr std::size_t kMostNamed = 8;
  for (int index = 1; index <= count && missing.size() <= kMostNamed; ++index) {
    if (!found.contains(index)) missing.push_back(cat(index, "/", count));
  }
  if (missing.empty()) return;
  throw InputError(cat(run.front().path, " is a shard of a run that lacks ", first_few(missing, kMostNamed), "; ",
                       among_others ? "every shard must see the same models and targets, and " : "",
                       "give the reports of all shards"));
}

void append(Run& run, std::vector<ModelReport>& models) {
  std::multimap<std::size_t, ModelReport*> ordered;
  for (Input& input : run) {
    for (std::size_t i = 0; i < input.report.models.size(); ++i) {
      ordered.emplace(input.shard ? input.shard->positions[i] : i, &input.report.models[i]);
    }
  }
  for (const auto& [position, model] : ordered) models.push_back(std::move(*model));
}

}  // namespace

Report merge_reports(const std::vector<std::string>& paths) {
  std::vector<Input> inputs;
  for (const std::string& path : paths) {
    inputs.push_back({in_file(path, [&] { return read_json(read_whole(path, kMostReportBytes)); }), path});
    check_alike(inputs.front(), inputs.back());
  }
  const Report& first = inputs.at(0).report;
  Report merged{.command = first.command, .tool_version = first.tool_version, .fixable_passes = first.fixable_passes};
  std::vector<Run> runs = group(std::move(inputs));
  for (Run& run : runs) {
    if (run.front().shard) check_complete(run, runs.size() > 1);
    append(run, merged.models);
  }
  return merged;
}

}  // namespace onnxfit
