#include "io/save.h"

#include <filesystem>
#include <ranges>

#include "io/external.h"
#include "io/load.h"
#include "io/naming.h"
#include "io/proto.h"
#include "io/staging.h"
#include "io/wire.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// Not `.onnx`, so that nothing takes one that a killed process left for a finished model.
constexpr const char* kStagedName = "model";
/// The most that a tensor adds besides its elements: its field's tag, and longer lengths in the messages around it.
constexpr std::int64_t kMostFramingBytes = 32;
/// The most that it takes to say where a tensor's external data is.
constexpr std::int64_t kMostLocationBytes = 320;

std::int64_t bytes_inside(const std::vector<Unplaced>& tensors) {
  std::int64_t bytes = 0;
  for (const Unplaced& unplaced : tensors) bytes += unplaced.tensor->byte_size() + kMostFramingBytes;
  return bytes;
}

void append(std::vector<Unplaced>& to, const std::vector<Unplaced>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

std::vector<TensorPtr> add_stand_ins(const std::vector<Unplaced>& inside) {
  std::vector<TensorPtr> tensors;
  for (const Unplaced& unplaced : inside) {
    unplaced.proto->mutable_unknown_fields()->AddVarint(kStandInField, tensors.size());
    tensors.push_back(unplaced.tensor);
  }
  return tensors;
}

}  // namespace

struct StagedModel::Files {
  Files(const Model& model, const std::string& destination)
      : source(model.path), stamps(model.sources), staging(destination), path(staging.add(kStagedName)) {
    for (const FileStamp& data : stamps | std::views::drop(1)) {
      if (std::error_code error; !std::filesystem::equivalent(data.path, destination, error)) continue;
      throw InputError(cat(printable(destination), " holds the model's weights; write to another place"));
    }
  }

  std::string source;
  std::vector<FileStamp> stamps;
  Staging staging;
  std::string path;
  std::string data;  // The name of its external data, if it has any.
};

StagedModel StagedModel::write(const Model& model, const std::string& destination, std::int64_t most_bytes) {
  google::protobuf::Arena arena;
  auto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  std::vector<Unplaced> initializers;
  std::vector<Unplaced> attributes;
  write_proto(
      model,
      [&](const TensorPtr& tensor, onnx::TensorProto& message, bool is_initializer) {
        (is_initializer ? initializers : attributes).push_back({tensor, &message});
      },
      proto);

  // Fewer backends look for the external data of attributes, so those move out last.
  const std::int64_t room = most_bytes - static_cast<std::int64_t>(proto.ByteSizeLong()) - bytes_inside(attributes);
  std::vector<Unplaced> inside;
  std::vector<Unplaced> outside;
  append(model.external_data || bytes_inside(initializers) > room ? outside : inside, initializers);
  append(std::ssize(outside) * kMostLocationBytes > room ? outside : inside, attributes);

  auto files = std::make_unique<Files>(model, destination);
  if (!outside.empty()) files->data = write_external_data(outside, files->staging);
  const std::vector<TensorPtr> tensors = add_stand_ins(inside);
  if (proto.ByteSizeLong() > kMostMessageBytes) {
    throw SystemError(cat(
        printable(destination),
        ": cannot write it (even without its large tensors it is past protobuf's limit of 2 GiB); split the model"));
  }
  OutputFile file(files->path, destination);
  write_with_tensors(proto.SerializeAsString(), tensors, file);
  file.finish();
  return StagedModel(std::move(files));
}

StagedModel StagedModel::copy(const Model& model, const std::string& destination) {
  if (model.path.empty()) return write(model, destination);
  Model original = load_model(model.path);
  if (original.external_data || !original.flaws.empty() || original.tied_placeholders ||
      original.sparse_initializers != model.sparse_initializers || original.typed_halves != model.typed_halves) {
    original.external_data = model.external_data;
    original.sources = model.sources;
    return write(original, destination);
  }
  auto files = std::make_unique<Files>(model, destination);
  OutputFile file(files->path, destination);
  file.append(FileSpan{model.path, 0, in_file(model.path, [&] { return Source::of_file(model.path).size(); })});
  file.finish();
  return StagedModel(std::move(files));
}

StagedModel::StagedModel(std::unique_ptr<Files> files) : files_(std::move(files)) {}
StagedModel::StagedModel(StagedModel&&) noexcept = default;
StagedModel& StagedModel::operator=(StagedModel&&) noexcept = default;
StagedModel::~StagedModel() = default;

const std::string& StagedModel::path() const { return files_->path; }

void StagedModel::commit() {
  const std::string& destination = files_->staging.destination();
  // Without it, another run could remove as superseded the very data that our model is about to refer to.
  std::optional<DestinationLock> lock;
  if (!files_->data.empty() || !own_data_of(destination).empty()) lock.emplace(destination);
  require_unchanged(files_->stamps);
  const std::string superseded = lock ? own_data_of(destination) : "";
  files_->staging.publish(kStagedName, files_->data);
  if (!superseded.empty() && superseded != files_->data) remove_unused_data(superseded, destination, files_->source);
}

}  // namespace onnxfit
