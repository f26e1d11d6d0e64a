#include "io/save.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "io/proto.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {

struct StagedModel::Files {
  explicit Files(const std::string& destination) : destination(destination), path(cat(destination, ".tmp", getpid())) {
    std::filesystem::create_directories(std::filesystem::absolute(destination).parent_path());
  }
  ~Files() { unlink(path.c_str()); }

  std::string destination;
  std::string path;
};

StagedModel StagedModel::write(const Model& model, const std::string& destination) {
  auto files = std::make_unique<Files>(destination);
  std::ofstream file(files->path, std::ios::binary);
  if (!to_proto(model).SerializeToOstream(&file) || !file.flush())
    throw SystemError(cat(destination, ": cannot write"));
  return StagedModel(std::move(files));
}

StagedModel StagedModel::copy(const Model& model, const std::string& destination) {
  auto files = std::make_unique<Files>(destination);
  std::filesystem::copy_file(model.path, files->path);
  return StagedModel(std::move(files));
}

StagedModel::StagedModel(std::unique_ptr<Files> files) : files_(std::move(files)) {}
StagedModel::StagedModel(StagedModel&&) noexcept = default;
StagedModel& StagedModel::operator=(StagedModel&&) noexcept = default;
StagedModel::~StagedModel() = default;

const std::string& StagedModel::path() const { return files_->path; }
void StagedModel::commit() { std::filesystem::rename(files_->path, files_->destination); }

}  // namespace onnxfit
