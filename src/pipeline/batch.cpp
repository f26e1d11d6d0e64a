#include "pipeline/batch.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "io/save.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kModelExtension = ".onnx";
constexpr std::string_view kOutputMark = ".onnxfit-output";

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

/// The model's own place, and if that is a link, the one that it leads to.
std::array<std::string, 2> places_read(const fs::path& path, Places& places) {
  std::error_code ignored;
  return {places.identity(path), places.identity(fs::is_symlink(path, ignored) ? fs::canonical(path, ignored) : path)};
}

/// The folder without links, dots or a slash at its end, whether or not it exists.
fs::path plain_folder(const fs::path& folder) {
  std::error_code ignored;
  return (fs::weakly_canonical(fs::absolute(folder, ignored), ignored) / "").parent_path();
}

std::string_view without(std::string_view path, std::string_view ending) {
  return path.substr(0, path.size() - ending.size());
}

}  // namespace

bool is_batch(const std::vector<std::string>& paths) { return paths.size() != 1 || is_folder(paths.front()); }

ModelSearch::ModelSearch(std::vector<std::string> outputs, std::vector<std::string> targets)
    : outputs_(std::move(outputs)), targets_(std::move(targets)) {}

std::vector<ModelFile> ModelSearch::find(const std::string& path) {
  if (!is_folder(path)) return {{path, fs::path(path).filename()}};
  const std::vector<fs::path> files = files_under(path);
  if (files.empty()) throw InputError(cat(path, ": there is no .onnx file in this folder, or under it"));
  searched_.insert(plain_folder(path));

  std::vector<std::string> endings = builtin_targets();
  endings.insert(endings.end(), targets_.begin(), targets_.end());
  for (std::string& ending : endings) ending = default_output("", ending);
  std::set<std::string_view> stems;
  for (const fs::path& file : files) stems.insert(without(file.native(), kModelExtension));
  std::vector<ModelFile> models;
  for (const fs::path& file : files) {
    const auto is_output = [&](const std::string& ending) {
      return file.native().ends_with(ending) && stems.contains(without(file.native(), ending));
    };
    if (std::ranges::none_of(endings, is_output)) models.push_back({file, file.lexically_relative(path)});
  }
  return models;
}

std::vector<fs::path> ModelSearch::files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      std::error_code ignored;
      const std::string name = entry->path().filename();
      const bool folder_below = entry->is_directory(ignored);
      if (name.starts_with('.') || (folder_below && !enters(*entry))) {
        entry.disable_recursion_pending();
      } else if (has_extension(name, kModelExtension) && !folder_below) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(cat(folder.string(), ": cannot list all that is in it: ", error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

bool ModelSearch::enters(const fs::directory_entry& folder) {
  std::error_code ignored;
  const auto is_it = [&](const std::string& output) { return fs::equivalent(folder, output, ignored); };
  if (std::ranges::any_of(outputs_, is_it)) return false;
  const bool is_link = folder.is_symlink(ignored);
  if (!is_link && !fs::exists(folder.path() / kOutputMark, ignored)) return true;
  omissions_.insert(cat(folder.path().string(), " was not searched for models, since it ",
                        is_link ? "is a link" : cat("holds the file ", kOutputMark), ". Name it to include it."));
  return false;
}

void ModelSearch::tell_of_omissions(std::vector<Task>& tasks) const {
  if (tasks.empty()) return;
  for (const std::string& omission : omissions_) tasks.front().job.warnings.push_back({"not-searched", omission});
}

void ModelSearch::send_to(const std::string& folder, std::span<Task> tasks) const {
  const fs::path inner = plain_folder(folder);
  const bool is_nested = std::ranges::any_of(searched_, [&](const fs::path& outer) {
    return inner != outer && std::ranges::mismatch(outer, inner).in1 == outer.end();
  });
  for (Task& task : tasks) {
    task.job.output = fs::path(folder) / task.name;
    if (is_nested) task.job.output_mark = fs::path(folder) / kOutputMark;
  }
}

void mark_output_folder(const Job& job) {
  std::error_code ignored;
  if (job.output_mark.empty() || fs::exists(job.output_mark, ignored)) return;
  write_file_safely(job.output_mark,
                    "onnxfit wrote to this folder, and passes over it when it searches one above it.\n");
}

void refuse_to_replace_input(const Job& job) {
  if (job.output.empty() || job.may_replace_input) return;
  Places places;
  if (std::ranges::count(places_read(job.path, places), places.identity(job.output)) == 0) return;
  throw InputError(cat(job.path, " would be replaced by its own output; choose another folder with -o, or name the ",
                       "file itself there if you mean to replace it"));
}

void check_output_folder(const std::string& output) {
  if (output.empty() || has_extension(output, kModelExtension)) {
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
    for (const std::string& read : places_read(task.job.path, places)) {
      const auto writer = writers.find(read);
      if (writer == writers.end() || writer->second == &task.job) continue;
      throw InputError(cat(writer->second->path, " would be written over another input, ", task.job.path,
                           "; choose another folder with -o"));
    }
  }
}

}  // namespace onnxfit
