#include "pipeline/batch.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

class Places {
 public:
  /// The same for every spelling of a place, whether or not a file is there yet.
  std::string identity(const fs::path& path) {
    const auto [folder, is_new] = folders_.try_emplace(path.parent_path());
    if (is_new) {
      std::error_code error;
      const fs::path absolute = fs::absolute(path, error).parent_path();
      folder->second = fs::weakly_canonical(absolute, error);
      if (error) folder->second = absolute;
    }
    return folder->second / path.filename();
  }

 private:
  std::map<std::string, fs::path> folders_;
};

std::vector<fs::path> models_under(const fs::path& folder, const std::vector<std::string>& outputs) {
  std::vector<fs::path> files;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      std::error_code ignored;
      const fs::path& path = entry->path();
      const bool folder_below = entry->is_directory(ignored);
      const auto is_it = [&](const std::string& output) { return fs::equivalent(path, output, ignored); };
      if (path.filename().string().starts_with('.') || (folder_below && std::ranges::any_of(outputs, is_it))) {
        entry.disable_recursion_pending();
      } else if (path.extension() == ".onnx" && !folder_below) {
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

}  // namespace

bool is_batch(const std::vector<std::string>& paths) { return paths.size() != 1 || is_folder(paths.front()); }

std::vector<ModelFile> find_models(const std::vector<std::string>& paths, const std::vector<std::string>& outputs,
                                   const std::vector<std::string>& targets) {
  std::vector<ModelFile> models;
  for (const std::string& path : paths) {
    if (!is_folder(path)) {
      models.push_back({path, fs::path(path).filename()});
      continue;
    }
    const std::vector<fs::path> files = models_under(path, outputs);
    if (files.empty()) throw InputError(cat(path, ": there is no .onnx file in this folder, or under it"));
    std::vector<std::string> known = builtin_targets();
    known.insert(known.end(), targets.begin(), targets.end());
    for (const fs::path& file : files) {
      if (!is_our_output(file, files, known)) models.push_back({file, file.lexically_relative(path)});
    }
  }
  return models;
}

void check_output_folder(const std::string& output) {
  if (output.empty() || output.ends_with(".onnx")) {
    throw InputError("a folder of models, or several models, need a folder to go to: -o DIR");
  }
  std::error_code ignored;
  if (fs::exists(output, ignored) && !is_folder(output)) {
    throw InputError(cat("-o ", output, ": this is a file, and only a name that ends in .onnx is taken as one"));
  }
}

void refuse_clashes(const std::vector<Task>& tasks) {
  Places places;
  std::map<std::string, const Job*> writers;
  for (const Task& task : tasks) {
    const auto [first, is_new] = writers.try_emplace(places.identity(task.job.output), &task.job);
    if (is_new) continue;
    throw InputError(cat(first->second->path, " and ", task.job.path, " would both be written to ", task.job.output,
                         "; give the folder that holds them, or convert them one at a time"));
  }
  for (const Task& task : tasks) {
    std::error_code ignored;
    const fs::path path = task.job.path;
    for (const fs::path& read : {path, fs::is_symlink(path, ignored) ? fs::canonical(path, ignored) : path}) {
      const auto writer = writers.find(places.identity(read));
      if (writer == writers.end() || writer->second == &task.job) continue;
      throw InputError(cat(writer->second->path, " would be written over another input, ", task.job.path,
                           "; choose another folder with -o"));
    }
  }
}

}  // namespace onnxfit
