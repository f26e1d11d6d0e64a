#pragma once

#include <memory>
#include <string>

#include "graph/model.h"

namespace onnxfit {

/// A model on disk beside its destination, under a temporary name. Unless committed, it is removed again.
class StagedModel {
 public:
  /// Writes `model`, all of whose values must have names. Throws SystemError.
  static StagedModel write(const Model& model, const std::string& destination);
  /// Copies the file that `model` was loaded from byte for byte, or as near to that as its external data allows.
  static StagedModel copy(const Model& model, const std::string& destination);

  StagedModel(StagedModel&&) noexcept;
  StagedModel& operator=(StagedModel&&) noexcept;
  ~StagedModel();

  /// Where it can be loaded and run in the meantime.
  const std::string& path() const;
  /// Renames it into place.
  void commit();

 private:
  struct Files;
  explicit StagedModel(std::unique_ptr<Files> files);

  std::unique_ptr<Files> files_;
};

}  // namespace onnxfit
