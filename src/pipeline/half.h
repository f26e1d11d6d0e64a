// The steps of the flow that concern half precision.
#pragma once

#include "job/job.h"
#include "precision/precision.h"

namespace onnxfit {

/// A model that fits, in mixed precision.
class HalfConversion {
 public:
  /// Measures `fitted`, and notes the outcome in the report. Throws InputError if it cannot be run.
  HalfConversion(const Job& job, const Model& original, const Model& fitted, ModelReport& report);

  Model& model() { return mixed_.model; }

  /// Holds the file to the float32 model. `rewriting` is the verification of that one, if rules have changed it.
  Verification verify(const std::string& path, const std::optional<Verification>& rewriting) const;

 private:
  const Job& job_;
  precision::Samples samples_;
  precision::Mixed mixed_;
};

/// For `check`: warns of the tensors of `model` that a backend could not hold if it chose half precision by itself.
void note_overflows(const Job& job, const Model& original, const Model& model, ModelReport& report);

/// For a target that computes floats in float16: tells how far that moves the outputs of `model`.
void note_narrowing_error(const Job& job, const Model& original, const Model& model, ModelReport& report);

/// For `verify`: none unless `other` was made from a float32 model by --precision.
std::optional<Verification> verify_mixed(const Model& original, const Model& other, const VerifyOptions& options);

}  // namespace onnxfit
