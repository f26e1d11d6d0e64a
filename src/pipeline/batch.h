// Which files a run reads, and where it may write.
#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "pipeline/task.h"

namespace onnxfit {

struct ModelFile {
  std::string path;
  std::string relative;  ///< To the folder that it was found in; just its name if it was given itself.
};

/// Whether `paths` are anything but one file.
bool is_batch(const std::vector<std::string>& paths);

/// Finds the models of one run.
class ModelSearch {
 public:
  /// `outputs` are the run's output folders, and `targets` the names of its targets.
  ModelSearch(std::vector<std::string> outputs, std::vector<std::string> targets);

  /// The path if it is no folder, or else the .onnx files under it, sorted. Left out are hidden files, links to
  /// folders, what is under an output folder of this run or a marked one, and NAME.TARGET.onnx beside NAME.onnx. Throws
  /// InputError for a folder without a model.
  std::vector<ModelFile> find(const std::string& path);

  /// Gives the first task a warning for each folder that was left out although the user may expect otherwise.
  void tell_of_omissions(std::vector<Task>& tasks) const;

  /// Lets the tasks write a tree under `folder`, and mark that if it lies in one that was searched.
  void send_to(const std::string& folder, std::span<Task> tasks) const;

 private:
  std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder);
  bool enters(const std::filesystem::directory_entry& folder);

  std::vector<std::string> outputs_;
  std::vector<std::string> targets_;
  std::set<std::filesystem::path> searched_;
  std::set<std::string> omissions_;
};

/// Leaves the job's `output_mark`, if it has one. Throws SystemError.
void mark_output_folder(const Job& job);

/// Throws InputError if the job would replace its own input without having been told to.
void refuse_to_replace_input(const Job& job);

/// Throws InputError unless this can be the folder that models are written to.
void check_output_folder(const std::string& output);

/// Throws InputError if two tasks would write to one place, or one to the place that another reads.
void refuse_clashes(const std::vector<Task>& tasks);

}  // namespace onnxfit
