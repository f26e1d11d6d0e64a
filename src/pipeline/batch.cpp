#include "pipeline/batch.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "onnxfit/error.h"
#include "pipeline/job.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// The same for every spelling of a place, whether or not a file is there yet.
fs::path identity(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  const fs::path folder = fs::weakly_canonical(absolute.parent_path(), error);
  return error ? absolute : folder / absolute.filename();
}

std::vector<fs::path> models_under(const fs::path& folder, const std::string& output) {
  std::vector<fs::path> files;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      std::error_code ignored;
      const fs::path& path = entry->path();
      if (path.filename().string().starts_with('.') || fs::equivalent(path, output, ignored)) {
        entry.disable_recursion_pending();
      } else if (path.extension() == ".onnx" && !is_folder(path)) {
        files.push_back(path);
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(cat(folder.string(), ": cannot list all that is in it: ", error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

/// `all` is sorted.
bool is_our_output(const fs::path& file, const std::vector<fs::path>& all, const std::vector<std::string>& targets) {
  const std::string path = file.string();
  return std::ranges::any_of(targets, [&](const std::string& target) {
    const std::string ending = default_output("", target);
    return path.ends_with(ending) &&
           std::ranges::binary_search(all, fs::path(path.substr(0, path.size() - ending.size()) + ".onnx"));
  });
}

void refuse_clashes(const std::vector<ModelFile>& models, const std::vector<std::string>& outputs) {
  std::map<fs::path, std::size_t> writers;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const auto [first, is_new] = writers.try_emplace(identity(outputs[i]), i);
    if (is_new) continue;
    throw InputError(cat(models[first->second].path, " and ", models[i].path, " would both be written to ", outputs[i],
                         "; give the folder that holds them, or convert them one at a time"));
  }
  for (std::size_t i = 0; i < models.size(); ++i) {
    const auto writer = writers.find(identity(models[i].path));
    if (writer == writers.end() || writer->second == i) continue;
    throw InputError(cat(models[writer->second].path, " would be written over another input, ", models[i].path,
                         "; choose another folder with -o"));
  }
}

}  // namespace

bool is_batch(const std::vector<std::string>& paths) { return paths.size() != 1 || is_folder(paths.front()); }

std::vector<ModelFile> find_models(const std::vector<std::string>& paths, const std::string& output,
                                   const std::vector<std::string>& targets) {
  std::vector<ModelFile> models;
  for (const std::string& path : paths) {
    if (!is_folder(path)) {
      models.push_back({path, fs::path(path).filename()});
      continue;
    }
    const std::vector<fs::path> files = models_under(path, output);
    if (files.empty()) throw InputError(cat(path, ": there is no .onnx file in this folder, or under it"));
    std::vector<std::string> known = builtin_targets();
    known.insert(known.end(), targets.begin(), targets.end());
    for (const fs::path& file : files) {
      if (!is_our_output(file, files, known)) models.push_back({file, file.lexically_relative(path)});
    }
  }
  return models;
}

std::vector<std::string> plan_outputs(const std::vector<ModelFile>& models, bool batch, const std::string& output,
                                      const std::string& target) {
  const bool to_folder = !output.empty() && !output.ends_with(".onnx");
  if (batch && !to_folder) throw InputError("a folder of models, or several models, need a folder to go to: -o DIR");
  if (!to_folder) return {output.empty() ? default_output(models.front().path, target) : output};
  std::error_code ignored;
  if (fs::exists(output, ignored) && !is_folder(output)) {
    throw InputError(cat("-o ", output, ": this is a file, and only a name that ends in .onnx is taken as one"));
  }
  std::vector<std::string> outputs;
  outputs.reserve(models.size());
  for (const ModelFile& model : models) outputs.push_back(fs::path(output) / model.relative);
  refuse_clashes(models, outputs);
  return outputs;
}

}  // namespace onnxfit
