// Which files a run reads, and where it may write.
#pragma once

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

/// Each path that is not a folder, and the .onnx files under each that is, sorted. Left out of a folder are hidden
/// files, what is under `outputs`, and NAME.T.onnx beside NAME.onnx where T is one of `targets` or a built-in target.
/// Throws InputError for a folder without a model.
std::vector<ModelFile> find_models(const std::vector<std::string>& paths, const std::vector<std::string>& outputs,
                                   const std::vector<std::string>& targets);

/// Throws InputError unless this can be the folder that models are written to.
void check_output_folder(const std::string& output);

/// Throws InputError if two tasks would write to one place, or one to the place that another reads.
void refuse_clashes(const std::vector<Task>& tasks);

}  // namespace onnxfit
