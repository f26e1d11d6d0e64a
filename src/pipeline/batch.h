// Which files a run reads, and where it writes.
#pragma once

#include <string>
#include <vector>

namespace onnxfit {

struct ModelFile {
  std::string path;
  std::string relative;  ///< To the folder that it was found in; just its name if it was given itself.
};

/// Whether `paths` are anything but one file.
bool is_batch(const std::vector<std::string>& paths);

/// Each path that is not a folder, and the .onnx files under each that is, sorted. Left out of a folder are hidden
/// files, what is under `output`, and NAME.T.onnx beside NAME.onnx where T is one of `targets` or a built-in target.
/// Throws InputError for a folder without a model.
std::vector<ModelFile> find_models(const std::vector<std::string>& paths, const std::string& output,
                                   const std::vector<std::string>& targets);

/// Where each model goes. Throws InputError if two would go to one place, or one to the place of another.
std::vector<std::string> plan_outputs(const std::vector<ModelFile>& models, bool batch, const std::string& output,
                                      const std::string& target);

}  // namespace onnxfit
