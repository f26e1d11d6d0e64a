#include "splitter/split_folder.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "graph/queries.h"
#include "io/staging.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

/// Goes up when a field changes its meaning or goes.
constexpr int kFormat = 1;
constexpr const char* kIndexName = "split.json";
constexpr std::array kSides = {Side::Before, Side::Target, Side::After};
constexpr std::array kFileNames = {"before.onnx", "target.onnx", "after.onnx"};

std::string index_text(const ModelReport& report, const Model& model) {
  nlohmann::ordered_json index;
  index["format"] = kFormat;
  index["tool_version"] = version();
  index["target"] = report.target;
  std::vector<Value*> inputs = fed_inputs(*model.graph);
  std::erase_if(inputs, [](const Value* input) { return input->facts.constant != nullptr; });  // Fixed by --value.
  index["inputs"] = names_of(inputs);
  index["outputs"] = names_of(model.graph->outputs());
  for (const Part& part : report.parts) {
    nlohmann::ordered_json& entry = index["parts"].emplace_back();
    entry["file"] = fs::path(part.file).filename().string();
    entry["fits"] = part.fits;
    entry["inputs"] = part.inputs;
    entry["outputs"] = part.outputs;
    entry["nodes"] = part.nodes;
    entry["work"] = part.work;
    entry["work_known"] = part.work_known;
  }
  return index.dump(2, ' ', true, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace

SplitFolder::SplitFolder(const Job& job) : folder_(job.output) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(folder_, ignored);
  if (!is_folder && (folder_.empty() || has_extension(folder_, ".onnx") || fs::exists(folder_, ignored))) {
    throw InputError(cat("-o ", folder_, ": `split` writes several files, so name a folder"));
  }
  for (const Side side : kSides) {
    if (fs::equivalent(path_of(side), job.path, ignored)) {
      throw InputError(cat(job.path, " is where a part would be written; name another folder with -o"));
    }
  }
}

SplitFolder::~SplitFolder() {
  while (!staged_.empty()) staged_.pop_back();  // The first has made the folder, which can go only when it is empty.
}

std::string SplitFolder::path_of(Side side) const { return fs::path(folder_) / kFileNames.at(static_cast<int>(side)); }

std::string SplitFolder::add(Side side, const Model& part) {
  sides_.push_back(side);
  return staged_.emplace_back(StagedModel::write(part, path_of(side))).path();
}

void SplitFolder::commit(const ModelReport& report, const Model& model) {
  Staging index(fs::path(folder_) / kIndexName);
  OutputFile file(index.add(kIndexName), index.destination());
  file.append(index_text(report, model));
  file.finish();
  const DestinationLock lock(index.destination());  // Two runs must not leave some parts of each.
  require_unchanged(model.sources);
  // Whenever the process ends, an index that is there describes the parts beside it.
  std::error_code ignored;
  fs::remove(index.destination(), ignored);
  for (StagedModel& part : staged_) part.commit();
  index.publish(kIndexName);
  committed_ = true;
}

std::vector<Note> SplitFolder::leftovers() const {
  std::vector<Note> notes;
  const auto look_for = [&](const std::string& path) {
    std::error_code ignored;
    if (!fs::exists(path, ignored)) return;
    notes.push_back({"stale-output", cat(path, " is from an earlier run, and was left as it was.")});
  };
  if (!committed_) look_for(fs::path(folder_) / kIndexName);
  for (const Side side : kSides) {
    if (committed_ && std::ranges::count(sides_, side) == 0) look_for(path_of(side));
  }
  return notes;
}

}  // namespace onnxfit
