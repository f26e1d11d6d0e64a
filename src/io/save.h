#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "graph/model.h"
#include "io/limits.h"

namespace onnxfit {

/// A model on disk beside its destination, under a temporary name. Unless committed, it is removed again.
/// Throws SystemError if it cannot be written, and InputError if the files that hold its tensors have changed.
class StagedModel {
 public:
  /// Writes `model`, all of whose values must have names. Large tensors go to a data file of its own if the model
  /// has `external_data`, or if its file would otherwise be longer than `most_bytes`.
  static StagedModel write(const Model& model, const std::string& destination,
                           std::int64_t most_bytes = kMostMessageBytes);
  /// Copies the file that `model` was loaded from byte for byte. That file is loaded and written anew instead if it
  /// has external data, `flaws` or tied placeholders, or if `sparse_initializers` or `typed_halves` has been cleared
  /// since.
  static StagedModel copy(const Model& model, const std::string& destination);

  StagedModel(StagedModel&&) noexcept;
  StagedModel& operator=(StagedModel&&) noexcept;
  ~StagedModel();

  /// Where it can be loaded and run in the meantime.
  const std::string& path() const;
  /// Renames it into place, unless one of the model's `sources` has changed. A model that was loaded from there, or
  /// from `path`, can no longer read its large tensors.
  void commit();

 private:
  struct Files;
  explicit StagedModel(std::unique_ptr<Files> files);

  std::unique_ptr<Files> files_;
};

/// Replaces the file whole or not at all, making its folders first. Throws SystemError.
void write_file_safely(const std::string& path, std::string_view text);

}  // namespace onnxfit
