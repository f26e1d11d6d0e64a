// ONNX Runtime's C API, opened on first use. It can crash on a bad model, so run models through Session instead.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "verify/datum.h"

struct OrtSession;

namespace onnxfit::ort {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Library {
  std::string problem;  ///< Why it cannot be used. Empty if it can.
  std::string version;
};

/// Opens the library that ONNXFIT_ONNXRUNTIME names, or else the one on the search path, where the build puts its own.
const Library& library();

/// A model that is ready to run, without graph optimisations. Everything here throws Error.
class LoadedModel {
 public:
  /// From `path`, or else from the serialized `bytes`.
  LoadedModel(const std::string& path, const std::string& bytes, bool threaded);

  /// Takes from `inputs` what the model has an input for, and returns all outputs.
  Data run(const Data& inputs) const;

 private:
  std::shared_ptr<OrtSession> session_;
};

}  // namespace onnxfit::ort
