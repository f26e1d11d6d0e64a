#include "zoo/manifest.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "io/file.h"
#include "io/naming.h"
#include "options/validate.h"
#include "pipeline/batch.h"
#include "support/text.h"
#include "zoo/choices.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

constexpr std::int64_t kMostManifestBytes = 64 << 20;

/// A model, and the tables that speak of it.
struct Member {
  fs::path written;                       ///< Its path as the manifest would have it.
  std::map<int, const Setting*> entries;  ///< From the outermost folder to kOwnEntry.
};
constexpr int kOwnEntry = 0;

Texts keys_with(const Texts& more) {
  Texts keys = choice_keys();
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

/// Without what would lead out of the folder that it is put under.
std::string confined(const fs::path& path) {
  fs::path inside;
  for (const fs::path& part : path.relative_path()) {
    if (part != ".." && part != ".") inside /= part;
  }
  return inside;
}

bool names_tensors(const Options& options) {
  return !options.shapes.empty() || !options.dims.empty() || !options.values.empty() || !options.tensors.empty();
}

class Manifest {
 public:
  Manifest(const std::string& path, const Options& given, Planner& planner)
      : root_(parse_settings(in_file(path, [&] { return read_whole(path, kMostManifestBytes); }), path)),
        given_(given),
        planner_(planner) {
    const Setting* format = root_.find("format");
    if (!format) root_.fail("a manifest starts with the line: format = 1");
    if (format->text != "1")
      format->fail("this onnxfit reads manifests of format = 1 only. A newer one may read this.");
    check(root_, {"format", "output", "model", "on"});
    if (root_.list("model").empty()) root_.fail(R"(it lists no model. Add a [[model]] with a path = "...".)");
    for (const Setting& entry : root_.list("model")) check(entry, {"path", "on"});
  }

  std::vector<Task> tasks(Command command, const std::string& given_output) {
    const Setting* setting = root_.find("output");
    const std::string own_output = setting ? path_in(*setting, setting->as_text()) : "";
    std::vector<Task> tasks;
    Texts targets;
    for (const auto& [spelling, name] : names_) targets.push_back(name);
    ModelSearch search({own_output, given_output}, targets);
    for (const Member& member : members(search)) add_tasks(member, tasks);
    search.tell_of_omissions(tasks);
    if (command != Command::Convert) return tasks;

    const std::string& output = given_output.empty() ? own_output : given_output;
    if (output.empty()) root_.fail(R"(convert needs a folder to write to. Add output = "DIR", or give -o DIR.)");
    check_output_folder(output);
    for (Task& task : tasks) search.send_to(fs::path(output) / confined(task.job.target().name()), {&task, 1});
    refuse_clashes(tasks);
    return tasks;
  }

 private:
  /// Finds a table's faults even if no model comes to use it.
  void check(const Setting& table, const Texts& other_keys) {
    table.expect_keys(keys_with(other_keys));
    Choices choices;
    choose(table, choices);
    for (const std::string& target : choices.targets) name_of(table.required("target"), target);
    for (const std::string& target : choices.does_not_fit) name_of(table.required("known_not_to_fit"), target);
    for (const Setting& special : table.table("on")) {
      for (const Setting& entry : special.as_table()) {
        if (entry.kind == Setting::Kind::Table && entry.key.find_first_not_of("0123456789") == std::string::npos) {
          entry.fail(cat("a name with a dot needs quotes: on.", toml_string(cat(special.key, ".", entry.key))));
        }
        if (entry.key == "target") entry.fail("target cannot be set under on, which is for one target's options.");
      }
      for (const std::string& target : targets_in(special, special.key)) name_of(special, target);
      check(special, {});
    }
  }

  const std::string& name_of(const Setting& place, const std::string& target) {
    const auto [found, is_new] = names_.try_emplace(target);
    if (is_new) found->second = at_line(place, [&] { return planner_.job({.target = target}).target().name(); });
    return found->second;
  }

  bool includes(const Texts& targets, const std::string& name) const {
    return std::ranges::any_of(targets, [&](const std::string& target) { return names_.at(target) == name; });
  }

  /// In the order in which they are first met.
  std::vector<Member> members(ModelSearch& search) const {
    std::vector<Member> all;
    std::map<fs::path, std::size_t> positions;
    for (const Setting& entry : root_.list("model")) {
      const Setting& written = entry.required("path");
      const std::string path = path_in(written, written.as_text());
      const bool is_folder = is_batch({path});
      for (const ModelFile& file : at_line(written, [&] { return search.find(path); })) {
        const fs::path below = is_folder ? file.relative : "";
        const fs::path model = (is_folder ? written.text / below : fs::path(written.text)).lexically_normal();
        const auto [position, is_new] = positions.try_emplace(model, all.size());
        if (is_new) all.push_back({model});
        const int depth = static_cast<int>(std::distance(below.begin(), below.end()));
        const auto [other, is_first] = all[position->second].entries.try_emplace(kOwnEntry - depth, &entry);
        if (is_first) continue;
        written.fail(cat(toml_string(written.text), " is listed on line ", other->second->line,
                         " too. List it once, with the options for one target under [model.on.TARGET]."));
      }
    }
    return all;
  }

  void apply(const Setting& table, const std::string& target, Choices& choices) const {
    choose(table, choices);
    for (const Setting& special : table.table("on")) {
      if (includes(targets_in(special, special.key), target)) choose(special, choices);
    }
  }

  Task task_for(const Member& member, const std::string& target, const std::string& name) {
    Choices choices;
    apply(root_, name, choices);
    // A name that the model lacks is a mistake only if it was meant for this very model.
    bool shared = true;
    for (const auto& [rank, entry] : member.entries) {
      if (rank == kOwnEntry) shared = names_tensors(choices.options) || names_tensors(given_);
      apply(*entry, name, choices);
    }
    overrule(given_, choices);
    choices.options.target = target;
    const Setting& entry = *member.entries.rbegin()->second;
    Task task{at_line(entry, [&] { return planner_.job(choices.options); }), confined(member.written),
              choices.fits_none || includes(choices.does_not_fit, name), choices.timeout};
    task.job.path = path_in(entry, member.written);
    task.job.in_batch = shared;
    return task;
  }

  void add_tasks(const Member& member, std::vector<Task>& tasks) {
    Choices choices;
    choose(root_, choices);
    for (const auto& [rank, entry] : member.entries) choose(*entry, choices);
    overrule(given_, choices);
    const Setting& entry = *member.entries.rbegin()->second;
    if (choices.targets.empty()) {
      entry.fail(cat(member.written.string(), R"( has no target. Add target = "NAME" here or at the top.)"));
    }
    std::set<std::string> seen;
    for (const std::string& target : choices.targets) {
      const std::string& name = name_of(entry, target);
      if (seen.insert(target).second) tasks.push_back(task_for(member, target, name));
    }
  }

  Setting root_;
  const Options& given_;
  Planner& planner_;
  std::map<std::string, std::string> names_;  // What each spelling of a target resolves to.
};

}  // namespace

std::vector<Task> read_manifest(const std::string& path, Command command, const std::string& output,
                                const Options& given, Planner& planner) {
  // What is wrong with the command line must not be blamed on a line of the manifest.
  validate(given);
  for (const std::string& target : given.target.empty() ? Texts() : expand_targets(given.target)) {
    planner.job({.target = target});
  }
  return Manifest(path, given, planner).tasks(command, output);
}

}  // namespace onnxfit
